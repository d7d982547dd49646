"""`ttt grade`: from students' submissions to a sheet of grades, and a page for each student.

Begin with `classroom.py`, which grades a class, and `grades.py`, which says what a grade holds. `roster.py` lists the
submissions, and `records.py` keeps what is done. `processes.py` gives each submission a process, whose time and memory
`usage.py` measures. That process runs `worker.py`: `archives.py` makes a private copy, `finding.py` finds the agent in
it, and `marking.py` scores it, while `timer.py` keeps the time and `flags.py` notes any use of our own play. `sheet.py`
and `feedback.py` show the grades. `template.py` finds the file that students fill in.
"""
