"""The learners. To add one, write a `Learner` in its own file, and give it settings and a line in `registry`."""
