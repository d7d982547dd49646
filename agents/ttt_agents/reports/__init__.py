"""Results for people: scorecards, assessments, plots and the HTML report."""
