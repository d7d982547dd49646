# placeholder
variant: normal
cols: 4
algo: tabular
