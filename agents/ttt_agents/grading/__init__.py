"""`ttt grade`: from students' submissions to a sheet of grades, and a page for each student.

Begin with `classroom.py`, which grades a class, and `grades.py`, which says what a grade holds. `processes.py` gives
each submission a process, which runs `worker.py`. There `finding.py` finds the agent, with `archives.py` for a zip,
`marking.py` scores it, and `flags.py` reads its code, which `outline.py` has parsed. `sheet.py` and `feedback.py` show
the grades. `template.py` finds the file that students fill in.
"""
