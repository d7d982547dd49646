# The normal game on 3x4 with lines of 3. The first player wins, so only that seat is trained.
format: 1
variant: normal
rows: 3
cols: 4
line: 3
seat: first
steps: 2e6
