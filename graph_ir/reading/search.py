"""Finding a file's flows: in its variables, behind its factories, and inside its other code."""

import ast
import re
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

from graph_ir.errors import SourceError
from graph_ir.model import Entry
from graph_ir.parsing import last_line
from graph_ir.reading.builder import BUILDER_CLASSES, Blueprint, Builder, Recorder, blueprints
from graph_ir.reading.steps import EdgeStep, NodeStep, Step
from graph_ir.static import definitions
from graph_ir.static.values import (
    MISSING,
    Arguments,
    Class,
    Function,
    FunctionNode,
    Instance,
    Scope,
    Symbol,
    Value,
    as_text,
    options,
)

_Def = ast.FunctionDef | ast.AsyncFunctionDef
_WIRING_WORDS = r"\.(?:add_node|add_edge|add_conditional_edges|add_sequence|node|edge|compile)\("
_CONFIG = frozenset({"config", "runtime"})


@dataclass(frozen=True, slots=True)
class Found:
    name: str
    blueprint: Blueprint
    entry: Entry | None = None


def behind(recorder: Recorder, module: Scope, name: str) -> list[Blueprint]:
    """The flows that a module-level name may give, calling it if it is a factory."""
    m = recorder.machine
    first, *attributes = name.split(".")
    value = m.modules.resolve(m.modules.top_level(first, module))
    for attribute in attributes:
        value = m.attribute(value, attribute)
    return blueprints(value) or blueprints(m.call(value, Arguments(injected=_CONFIG)))


class Search:
    def __init__(self, recorder: Recorder, module: Scope) -> None:
        self._recorder = recorder
        self._m = recorder.machine
        self._module = module
        self._source = module.source
        self._marks = self._marked_lines()
        self._named: list[Found] = []
        self._unnamed: list[Blueprint] = []

    def run(self) -> list[Found]:
        self._collect(dict.fromkeys(self._recorder.builders, 0), compiled_before=0)
        self._variables()
        self._factories()
        self._other_code()
        return self._distinct()

    def _variables(self) -> None:
        for name, value in self._module.variables.items():
            self._name(name, blueprints(value))

    def _name(self, name: str, flows: list[Blueprint]) -> None:
        # A name that may be either of two flows is no way to run one of them.
        if len(flows) == 1:
            self._named.append(Found(name, flows[0], Entry(self._source.path, name)))

    def _factories(self) -> None:
        used = set(self._m.entered)
        sites = {found.blueprint.builder.site.call for found in self._named}
        for name, value in list(self._module.variables.items()):
            if isinstance(value, Function) and _is_factory(value.original.node):
                self._probe(partial(self._factory, name, value, used, sites), value.original.node)

    def _factory(
        self, name: str, function: Function, used: set[FunctionNode], sites: set[ast.Call]
    ) -> bool:
        flows = behind(self._recorder, self._module, name)
        if function.node in used and any(flow.builder.site.call in sites for flow in flows):
            return False  # The module's own call, with its own arguments, is the flow.
        self._name(name, flows)
        return True

    def _other_code(self) -> None:
        values = dict.fromkeys(
            v for value in self._module.variables.values() for v in options(value)
        )
        for function in self._callers_first([v for v in values if isinstance(v, Function)]):
            if self._is_unread(function.original.node):
                self._probe(partial(self._call, function.original), function.original.node)
        for cls in (value for value in values if isinstance(value, Class)):
            if cls.scope.source is self._source and any(map(self._is_unread, cls.node.body)):
                self._probe(partial(self._use, cls), cls.node)
        for statement in self._source.tree.body:
            if is_main_guard(statement) and isinstance(statement, ast.If):
                script = Scope({}, self._m.budget.steps, self._source, self._module)
                self._probe(partial(self._m.run, statement.body, script), statement)
        for node in self._nested(self._source.tree):
            if self._is_unread(node):
                self._probe(
                    partial(self._call, definitions.function(self._m, node, self._module)), node
                )

    def _nested(self, parent: ast.AST) -> Iterator[_Def]:
        for node in ast.iter_child_nodes(parent):
            if hasattr(node, "body") and isinstance(node, ast.stmt) and self._is_marked(node):
                if isinstance(node, _Def):
                    yield node
                yield from self._nested(node)

    def _call(self, function: Function) -> None:
        self._m.call(function, _some_arguments(function))

    def _use(self, cls: Class) -> None:
        initializer = cls.find("__init__")
        unknown = isinstance(initializer, Function) and bool(required(initializer.node)[1:])
        instance = self._m.call(cls, Arguments(open=unknown))
        if not isinstance(instance, Instance):
            instance = Instance({}, self._m.budget.steps, cls)
        methods = [value for value in cls.variables.values() if isinstance(value, Function)]
        for method in self._callers_first(methods):
            if self._is_unread(method.original.node):
                bound = self._m.attribute(instance, method.name)
                if isinstance(bound, Function):
                    self._call(bound)

    def _callers_first(self, functions: list[Function]) -> list[Function]:
        unread = [function for function in functions if self._is_unread(function.original.node)]
        texts = {function: self._source.segment(function.original.node) for function in unread}

        def is_called(function: Function) -> bool:
            return any(
                f"{function.name}(" in texts[other] for other in unread if other is not function
            )

        return sorted(unread, key=is_called)

    def _probe(self, attempt: Callable[[], object], code: ast.stmt | ast.Lambda) -> None:
        """Read code that the module doesn't run, and leave its builders as they were."""
        sizes = {builder: len(builder.steps) for builder in self._recorder.builders}
        compiled_before = len(self._recorder.compiled)
        try:
            with self._m.within_limits(self._source.path):
                if attempt() is not False:
                    self._collect(sizes, compiled_before)
        except SourceError:
            if self._is_marked(code):
                raise
        for builder, size in sizes.items():
            del builder.steps[size:]

    def _collect(self, sizes: dict[Builder, int], compiled_before: int) -> None:
        compiled = self._recorder.compiled[compiled_before:]
        finished = {blueprint.builder for blueprint in compiled}
        changed = [
            builder.blueprint()
            for builder in self._recorder.builders
            if builder not in finished and len(builder.steps) > sizes.get(builder, 0)
        ]
        self._unnamed += filter(self._is_made_here, [*compiled, *changed])

    def _is_made_here(self, blueprint: Blueprint) -> bool:
        sites = chain([blueprint.builder.site], (step.site for step in blueprint.steps))
        return any(site.source is self._source for site in sites)

    def _distinct(self) -> list[Found]:
        """Drop each reading that is another's duplicate, or only a stage on the way to it."""
        unnamed = [Found(_label(blueprint), blueprint) for blueprint in self._unnamed]
        everything = [*self._named, *unnamed]
        # Most files have one flow, which is found both by its name and without one.
        read = {found.blueprint for found in everything}
        keys = {each: frozenset(map(_key, each.steps) if len(read) > 1 else ()) for each in read}

        def rank(found: Found) -> tuple[bool, bool, int, bool]:
            size = 0 if _is_finished(found) else -len(keys[found.blueprint])
            return not _is_finished(found), found.entry is None, size, found.name != "graph"

        def repeats(found: Found, other: Found) -> bool:
            builder, rival = found.blueprint.builder, other.blueprint.builder
            if builder.site.call is not rival.site.call:
                return False
            mine, theirs = keys[found.blueprint], keys[other.blueprint]
            if not _is_finished(found):
                return mine <= theirs or (builder is rival and found.entry is not None)
            is_variable = not isinstance(self._module.variables.get(found.name), Function)
            return mine == theirs and (builder is rival or not is_variable)

        kept: list[Found] = []
        for found in sorted(everything, key=rank):
            if not any(repeats(found, other) for other in kept):
                kept.append(found)
        return _with_unique_names([found for found in kept if not _is_stage(found, kept)])

    def _marked_lines(self) -> list[int]:
        """The lines that look like wiring. Only code that holds one is read uninvited."""
        names = {known.partition(".")[2] for known in BUILDER_CLASSES} | {
            name for name, value in self._module.variables.items() if _is_builder_class(value)
        }
        pattern = re.compile(rf"{_WIRING_WORDS}|\b(?:{'|'.join(names)})[(\[]")
        lines = enumerate(self._source.lines, 1)
        return [number for number, line in lines if "(" in line and pattern.search(line)]

    def _is_marked(self, node: ast.stmt | ast.Lambda) -> bool:
        index = bisect_left(self._marks, node.lineno)
        return index < len(self._marks) and self._marks[index] <= last_line(node)

    def _is_unread(self, node: ast.stmt | ast.Lambda) -> bool:
        return isinstance(node, _Def) and self._is_marked(node) and node not in self._m.entered


def _is_builder_class(value: Value) -> bool:
    if isinstance(value, Class):
        return not value.foreign_bases.isdisjoint(BUILDER_CLASSES)
    return isinstance(value, Symbol) and value.known in BUILDER_CLASSES


def is_main_guard(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.If) or not isinstance(statement.test, ast.Compare):
        return False
    sides = (statement.test.left, *statement.test.comparators)
    return any(isinstance(side, ast.Constant) and side.value == "__main__" for side in sides)


def required(node: FunctionNode) -> list[ast.arg]:
    signature = node.args
    positional = [*signature.posonlyargs, *signature.args]
    keywords = zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
    undefaulted = positional[: len(positional) - len(signature.defaults)]
    return [*undefaulted, *(arg for arg, default in keywords if default is None)]


def _is_factory(node: FunctionNode) -> bool:
    """Whether it can be called with nothing, or with LangGraph's config alone."""
    needed = required(node)
    if len(needed) != 1:
        return not needed
    annotation = needed[0].annotation
    kind = getattr(annotation, "id", None) or getattr(annotation, "attr", None)
    return kind == "RunnableConfig" or (needed[0].arg == "config" and kind in (None, "dict", "Any"))


def _some_arguments(function: Function) -> Arguments:
    """Whoever passes a function its required arguments may well pass the others too."""
    return Arguments(
        open=len(required(function.original.node)) > (function.receiver is not MISSING)
    )


def _key(step: Step) -> Hashable:
    if isinstance(step, NodeStep):
        return step.site.call, as_text(step.name), step.action_code
    if isinstance(step, EdgeStep):
        return step.site.call, tuple(map(as_text, step.sources)), as_text(step.target)
    return step.site.call


def _is_finished(found: Found) -> bool:
    return found.entry is not None and found.blueprint.compile_arguments is not None


def _is_stage(found: Found, kept: list[Found]) -> bool:
    """Whether it is a builder that some function goes on to complete."""
    mine = found.blueprint
    return mine.compile_arguments is None and any(
        other.blueprint.builder is mine.builder and len(other.blueprint.steps) > len(mine.steps)
        for other in kept
    )


def _label(blueprint: Blueprint) -> str:
    site = blueprint.builder.site
    if function := site.scope.function:
        owner = function.receiver
        cls = owner.cls if isinstance(owner, Instance) else owner
        if not isinstance(cls, Class):
            return function.name
        return cls.node.name if function.name == "__init__" else f"{cls.node.name}.{function.name}"
    compiling = blueprint.compile_site
    for statement in (compiling and compiling.statement, site.statement):
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            return statement.targets[0].id
    return "graph"


def _with_unique_names(kept: list[Found]) -> list[Found]:
    unique: dict[str, Found] = {}
    for found in kept:
        name, count = found.name, 1
        while name in unique:
            count += 1
            name = f"{found.name}_{count}"
        unique[name] = Found(name, found.blueprint, found.entry)
    return sorted(unique.values(), key=lambda found: found.blueprint.builder.site.call.lineno)
