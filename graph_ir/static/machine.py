"""The evaluator's state: its budget, the conditions in force, and undecided branches."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from graph_ir.model import Location
from graph_ir.parsing import too_complex
from graph_ir.sources import Sources
from graph_ir.static import attributes, calls, expressions, operators, paths, statements
from graph_ir.static.budget import MAX_STEPS, Budget, OutOfSteps
from graph_ir.static.modules import Modules
from graph_ir.static.values import (
    ANY,
    MISSING,
    Arguments,
    Exit,
    Function,
    FunctionNode,
    Guard,
    Guards,
    Namespace,
    Scope,
    Value,
    join,
    options,
)

_Writes = dict[tuple[Namespace, str], Value]


class Machine:
    """Follows source code as far as its values are known, taking both ways where they are not.

    `library` gives the meaning of library names, by `Symbol.known`. Calls into a file that holds
    none of the `topics` get a small budget of their own.
    """

    def __init__(
        self, sources: Sources, library: Mapping[str, Value], topics: Sequence[str] = ()
    ) -> None:
        library = {"typing.TYPE_CHECKING": True, **paths.LIBRARY, **library}
        self.modules: Modules = Modules(self, sources, library)
        self.budget = Budget(topics)
        self.guards: Guards = ()
        self.loops = 0
        self.ordered = True
        """False inside a loop over a set, where what joins a collection has no fixed place."""
        self.stack: list[FunctionNode] = []
        self.entered: set[FunctionNode] = set()
        self.later = False
        """Whether the code being read runs at some later time, when state may have changed."""
        self.every_branch = False
        """Take both ways at a condition even where it is known, to see what else could be."""
        self.current: Scope | None = None
        self._journal: list[tuple[Namespace, str, Value]] = []
        self._fork_step = -1

    def evaluate(self, node: ast.expr, scope: Scope) -> Value:
        self.budget.spend(1)
        rule = expressions.RULES.get(type(node))
        return rule(self, node, scope) if rule else ANY

    def run(self, block: Sequence[ast.stmt], scope: Scope) -> Exit | None:
        for statement in block:
            self.budget.spend(1)
            self.current, scope.statement = scope, statement
            rule = statements.RULES.get(type(statement))
            if rule and (stop := rule(self, statement, scope)):
                return stop
        return None

    def call(self, callee: Value, arguments: Arguments) -> Value:
        return calls.call(self, callee, arguments)

    def enter(self, function: Function, arguments: Arguments) -> Scope | None:
        return calls.enter(self, function, arguments)

    def attribute(self, owner: Value, name: str) -> Value:
        return attributes.attribute(self, owner, name)

    def decide(self, test: ast.expr, scope: Scope) -> bool | None:
        verdict = self.verdict(self.evaluate(test, scope), test, scope)
        return None if self.every_branch and self.budget.on_topic(scope.source) else verdict

    def verdict(self, value: Value, test: ast.expr, scope: Scope) -> bool | None:
        verdict = operators.truth(value)
        if verdict is not None and self.later and not _depends_on_parameters_only(test, scope):
            return None
        return verdict

    def store(self, namespace: Namespace, name: str, value: Value) -> None:
        if namespace.born < self._fork_step:
            self._journal.append((namespace, name, namespace.variables.get(name, MISSING)))
        namespace.variables[name] = value

    def fork(
        self, arms: Sequence[Callable[[], Exit | None]], scope: Scope, *, repeats: bool = False
    ) -> Exit | None:
        """Read each alternative from the same state, then merge what they assigned."""
        if len(arms) == 1:
            return arms[0]()
        self.budget.spend(1)
        outer, outer_step = self.guards, self._fork_step
        self._fork_step = self.budget.steps
        ends: list[tuple[Exit | None, _Writes]] = []
        skips: set[Exit | None] = set()
        try:
            for arm in arms:
                self.guards, mark = (*outer, Guard(repeats=repeats)), len(self._journal)
                stop = arm()
                skips.update([stop], (guard.skips for guard in self.guards[len(outer) :]))
                ends.append((stop, self._roll_back(mark)))
        finally:
            self.guards, self._fork_step = outer, outer_step
        self._merge(ends, scope)
        self.guards += tuple(Guard(skip) for skip in skips if skip and skip is not Exit.RAISE)
        stops = [stop for stop, _ in ends if stop]
        return min(stops, key=lambda stop: stop.value) if len(stops) == len(ends) else None

    @contextmanager
    def looping_over(self, source: Value) -> Iterator[None]:
        outer = self.ordered
        self.ordered &= operators.is_ordered(source)
        try:
            yield
        finally:
            self.ordered = outer

    @contextmanager
    def within_limits(self, path: str) -> Iterator[None]:
        """Turn a limit that is reached into a `SourceError` at the statement being read."""
        try:
            yield
        except OutOfSteps:
            raise too_complex(f"it takes over {MAX_STEPS:,} steps", self._place(path)) from None
        except RecursionError:
            raise too_complex("the code is nested too deeply", self._place(path)) from None

    def _place(self, path: str) -> Location:
        if self.current and self.current.statement:
            return self.current.source.at(self.current.statement)
        return Location(path, 1)

    def _roll_back(self, mark: int) -> _Writes:
        writes: _Writes = {}
        while len(self._journal) > mark:
            namespace, name, old = self._journal.pop()
            writes.setdefault((namespace, name), namespace.variables.get(name, MISSING))
            if old is MISSING:
                namespace.variables.pop(name, None)
            else:
                namespace.variables[name] = old
        return dict(reversed(writes.items()))

    def _merge(self, ends: list[tuple[Exit | None, _Writes]], scope: Scope) -> None:
        everywhere = [writes for stop, writes in ends if stop is not Exit.RAISE]
        onward = [writes for stop, writes in ends if stop is None] or everywhere
        for key in dict.fromkeys(key for writes in everywhere for key in writes):
            namespace, name = key
            old = namespace.variables.get(name, MISSING)
            self.budget.spend(len(everywhere))
            # An arm that jumps away leaves its locals behind, but not its changes to objects.
            found = [w.get(key, old) for w in (onward if namespace is scope else everywhere)]
            if all(value is MISSING for value in found):
                found = [writes.get(key, old) for writes in everywhere]
            merged = join(found)
            self.budget.spend(len(options(merged)))
            self.store(namespace, name, merged)


def _depends_on_parameters_only(test: ast.expr, scope: Scope) -> bool:
    """Attributes, globals and collections may all have changed by the time that a node runs."""
    parameters = {
        parameter
        for outer in scope.chain()
        if outer.function
        for parameter in calls.parameter_names(outer.function.node)
    }
    return not any(
        isinstance(node, ast.Attribute | ast.Subscript | ast.Call)
        or (isinstance(node, ast.Name) and node.id not in parameters)
        for node in ast.walk(test)
    )
