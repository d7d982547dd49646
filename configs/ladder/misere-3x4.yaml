# placeholder
variant: misere
cols: 4
algo: tabular
