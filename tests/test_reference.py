"""The docstrings that the API reference shows."""

import doctest
import inspect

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


@pytest.mark.parametrize("name", DOCUMENTED)
def test_each_public_name_has_an_example(name):
    assert examples_of(name)


@pytest.mark.parametrize("name", [name for name in DOCUMENTED if inspect.isfunction(PUBLIC[name])])
def test_each_function_says_what_it_returns(name):
    function = PUBLIC[name]
    returns_something = inspect.signature(function).return_annotation not in (None, "None")
    assert (":return:" in function.__doc__) == returns_something
