"""`ttt sweep`: a grid of settings and seeds, trained on local processes or on a Dask cluster.

Begin with `run_sweep` in `sweep.py`. `grid.py` expands the sweep's config into runs, and `jobs.py` trains one run.
`local.py` hands the runs to processes on this machine, and `cluster.py` to Dask workers, which execute `remote.py`.
`sent_code.py` gives those workers a user's own files.
"""
