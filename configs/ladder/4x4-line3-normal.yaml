# The normal game on 4x4 with lines of 3. The first player wins, so only that seat is trained.
format: 1
variant: normal
rows: 4
cols: 4
line: 3
seat: first
steps: 4e6
