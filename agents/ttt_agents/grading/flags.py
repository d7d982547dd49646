"""Reading a submission's code for uses of this package's solver and built-in policies.

The solver is flagged in any code that runs while the submission is graded. A built-in policy is also an honest opponent
in training and scoring, so it is flagged only in code that the agent itself is made from.

Both kinds of code are found by following names. If `move` uses the name `best`, the top-level statements that define
`best` are read next, and then those that define the names which they use. The names of all the submission's files are
pooled. A "node" is one piece of a syntax tree from Python's `ast` module, such as a call or a name.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

import ttt_envs
from ttt_agents.grading.outline import DEFINITIONS, Statement, imported_modules, imported_names, statements_of
from ttt_envs.policies.named import NAMES

_PACKAGES = ("ttt_envs", "ttt_agents")
_SOLVERS_METHODS = ("move_values", "solution")
_SOLVING_MODULES = ("ttt_envs.game.solver", "ttt_envs.game.solution", "ttt_envs.policies", "ttt_envs.scoring")
_STRONG_POLICIES = set(NAMES) - {"random"}
# Of this package's functions, only these can hand a policy, or its move, on to the agent. The rest train or score.
_POLICY_FUNCTIONS = ("make_policy", "as_policy", "load", "best_response", "act")

_Use = tuple[str, str, ast.AST]  # the words for what is used, the file, and the node that uses it


def flag_for(script: Path, agent_name: str) -> str:
    """The first line with each kind of use, as in "calls the solver at agent.py, line 7", or else ""."""
    code = _Code(statements_of(script))
    agent = code.definitions[agent_name]
    uses = [*_uses_of_the_solver(code, agent), *_uses_of_policies(code, agent)]
    places: dict[str, str] = {}
    for what, file, line in sorted((what, file, getattr(node, "lineno", 0)) for what, file, node in uses):
        places.setdefault(what, f"calls {what} at {file}, line {line}")
    return "; ".join(places.values())


def _uses_of_the_solver(code: "_Code", agent: list[Statement]) -> Iterator[_Use]:
    """Search the agent, and also what runs when the script loads, which could fill a table with the solver's moves."""
    at_loading = [each for each in code.statements if not isinstance(each.node, DEFINITIONS)]
    for file, node in code.reached_from([*agent, *at_loading], skip=lambda node: False):
        if code.is_the_solver(node):
            yield "the solver", file, node


def _uses_of_policies(code: "_Code", agent: list[Statement]) -> Iterator[_Use]:
    """Search only what the agent is made from, and leave out its training and scoring."""
    for file, node in code.reached_from(agent, skip=code.trains_or_scores):
        if what := code.policy_made_by(node):
            yield what, file, node
    for each in agent:  # `move = "perfect"` is an agent too, although it calls nothing
        if isinstance(each.node, ast.Assign | ast.AnnAssign) and _names_a_strong_policy(each.node.value):
            yield "a built-in policy", each.file, each.node


class _Code:
    """A submission's statements, indexed by the names that they define."""

    def __init__(self, statements: list[Statement]) -> None:
        self.statements = statements
        self.definitions: defaultdict[str, list[Statement]] = defaultdict(list)
        for statement in statements:
            for name in _names_set_by(statement.node):
                self.definitions[name].append(statement)
        nodes = [node for statement in statements for node in ast.walk(statement.node)]
        # The full name behind each imported name: after `import ttt_envs as t`, "t" stands for "ttt_envs".
        self._imports = {name: dotted for node in nodes for name, dotted in imported_names(node)}
        if any("ttt_envs.*" in imported_modules(node) for node in nodes):
            self._imports |= {name: f"ttt_envs.{name}" for name in ttt_envs.__all__ if name not in self.definitions}
        # A student's own module or class may have a `solution` too, which must not be taken for the solver's.
        self._own_modules = {part for each in statements for part in Path(each.file).with_suffix("").parts}
        self._own_members = {name for node in nodes for name in _members_set_by(node)}

    def reached_from(self, roots: list[Statement], skip: Callable[[ast.AST], bool]) -> Iterator[tuple[str, ast.AST]]:
        """Each node, with its file, in `roots` and in the definitions that they lead to, apart from skipped parts."""
        reached, followed = list(roots), set[str]()
        for statement in reached:  # the list grows as names are followed
            local_names = _local_names(statement.node)
            for node in _walk(statement.node, skip):
                yield statement.file, node
                for name in set(self._names_used_by(node)) - local_names - followed:
                    followed.add(name)
                    reached += [each for each in self.definitions[name] if not skip(each.node)]

    def is_the_solver(self, node: ast.AST) -> bool:
        """Whether `node` names a solving method of `Game`, or calls or imports from a module that solves the game."""
        if isinstance(node, ast.Attribute) and node.attr in _SOLVERS_METHODS:
            return node.attr not in self._own_members and not self._is_own_module(node.value)
        if isinstance(node, ast.Call):
            return _is_internal(self._dotted(node.func))
        return isinstance(node, ast.ImportFrom) and any(map(_is_internal, imported_modules(node)))

    def policy_made_by(self, node: ast.AST) -> str:
        """The words for the policy of this package that `node` makes, or "" if it makes none."""
        if not isinstance(node, ast.Call):
            return ""
        function = self._our_function(node)
        first_argument = next(iter([*node.args, *(each.value for each in node.keywords)]), None)
        if function == "best_response":
            return function
        if function == "make_policy":  # it makes only built-in policies, so even a variable may name a strong one
            is_strong = not (isinstance(first_argument, ast.Constant) and first_argument.value == "random")
        else:
            is_strong = function in _POLICY_FUNCTIONS and _names_a_strong_policy(first_argument)
        return "a built-in policy" if is_strong else ""

    def trains_or_scores(self, node: ast.AST) -> bool:
        """Whether `node` is a part of training or scoring, where a built-in policy is only an opponent."""
        if isinstance(node, ast.keyword):
            return node.arg == "opponent"
        if isinstance(node, ast.Call):
            if function := self._our_function(node):
                return function not in _POLICY_FUNCTIONS and function != "Game"
            # The call is to the student's own code, which counts as training if it steps an environment.
            called = [each for name in self._names_used_by(node.func) for each in self.definitions[name]]
            return any(_steps_an_environment(each.node) for each in called)
        return isinstance(node, (*DEFINITIONS, ast.For, ast.While)) and _steps_an_environment(node)

    def _names_used_by(self, node: ast.AST) -> Iterator[str]:
        """The name to follow from `node`: "best" for `best`, `helper.best` or `from helper import best as move`."""
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, ast.Attribute) and self._is_own_module(node.value):
            yield node.attr
        elif isinstance(node, ast.ImportFrom):
            yield from (alias.name for alias in node.names if alias.asname)

    def _dotted(self, node: ast.AST) -> str:
        """The full name of what `node` names, such as "ttt_envs.make_policy", if it was imported; or else ""."""
        if isinstance(node, ast.Attribute) and (owner := self._dotted(node.value)):
            return f"{owner}.{node.attr}"
        return self._imports.get(node.id, "") if isinstance(node, ast.Name) else ""

    def _is_own_module(self, node: ast.AST) -> bool:
        return self._dotted(node).rpartition(".")[2] in self._own_modules

    def _our_function(self, call: ast.Call) -> str:
        """The name of the function or class of this package that is called, or else ""."""
        parts = self._dotted(call.func).split(".")
        return parts[-1] if parts[0] in _PACKAGES else ""


def _walk(node: ast.AST, skip: Callable[[ast.AST], bool]) -> Iterator[ast.AST]:
    """Like `ast.walk`, but leave out each node that `skip` accepts, with everything inside that node."""
    nodes = [node]
    for each in nodes:  # the list grows, since recursion could overflow on a long expression
        nodes += [child for child in ast.iter_child_nodes(each) if not skip(child)]
        yield each


def _names_set_by(statement: ast.stmt) -> set[str]:
    """The global names that a top-level statement binds, or whose items it sets."""
    declared = {name for node in ast.walk(statement) if isinstance(node, ast.Global) for name in node.names}
    if isinstance(statement, DEFINITIONS):
        return {statement.name, *declared}
    names = set(_stored_names(statement))
    for node in ast.walk(statement):
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store) and isinstance(node.value, ast.Name):
            names.add(node.value.id)
        elif isinstance(node, ast.alias) and node.asname:
            names.add(node.asname)
        elif isinstance(node, DEFINITIONS):  # as inside `try` or `if`
            names.add(node.name)
    return names


def _local_names(statement: ast.stmt) -> set[str]:
    """A function's or class's parameters and variables. They hide global names, so they are not followed."""
    if not isinstance(statement, DEFINITIONS):
        return set()
    parameters = {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)}
    return {*parameters, *_stored_names(statement)} - _names_set_by(statement)


def _stored_names(statement: ast.stmt) -> Iterable[str]:
    return (node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))


def _members_set_by(node: ast.AST) -> set[str]:
    """The methods and attributes that a student's own class, record or assignment defines."""
    if isinstance(node, ast.keyword) and node.arg:  # as in SimpleNamespace(solution=4)
        return {node.arg}
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("namedtuple"):
        return set(re.findall(r"\w+", ast.unparse(node)))  # the fields may be a list, or words in one string
    if isinstance(node, ast.ClassDef):
        return {name for member in node.body for name in _names_set_by(member)}
    return {node.attr} if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) else set()


@cache
def _steps_an_environment(node: ast.AST) -> bool:
    """Whether the code has a `.step` anywhere, which is taken as the sign of a training loop."""
    return any(isinstance(each, ast.Attribute) and each.attr == "step" for each in ast.walk(node))


def _is_internal(dotted: str) -> bool:
    """Whether a name comes from a module that solves the game. An editor may import public names from there too."""
    return dotted.startswith(_SOLVING_MODULES) and dotted.rpartition(".")[2] not in ttt_envs.__all__


def _names_a_strong_policy(node: ast.AST | None) -> bool:
    """Whether `node` is a built-in policy's name, or a dict with one for a seat."""
    if isinstance(node, ast.Dict):
        return any(map(_names_a_strong_policy, node.values))
    return isinstance(node, ast.Constant) and node.value in _STRONG_POLICIES
