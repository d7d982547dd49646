"""The examples in the docstrings that the API reference shows."""

import doctest

import pytest

import ttt_agents
import ttt_envs

PUBLIC = {name: getattr(package, name) for package in (ttt_envs, ttt_agents) for name in package.__all__}
DOCUMENTED = [name for name in PUBLIC if name != "Policy"]  # a type alias has no docstring of its own


def examples_of(name):
    """The doctests of a function, or of a class and its methods."""
    return [test for test in doctest.DocTestFinder().find(PUBLIC[name], name, globs={}) if test.examples]


@pytest.mark.parametrize("name", DOCUMENTED)
def test_each_example_prints_what_it_shows(name, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: "q")
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for test in examples_of(name):
        runner.run(test)
    assert runner.failures == 0
