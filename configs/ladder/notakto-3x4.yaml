# placeholder
variant: notakto
cols: 4
algo: tabular
