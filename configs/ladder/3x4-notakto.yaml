# Notakto on 3x4 with lines of 3. The second player wins, so only that seat is trained.
format: 1
variant: notakto
rows: 3
cols: 4
line: 3
seat: second
steps: 2e6
