"""What an expression is known to be. Constants stand for themselves; the rest are `Thing`s."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeAlias

from graph_ir.model import Location
from graph_ir.parsing import Source, last_line

MAX_ITEMS = 2_000
MAX_OPTIONS = 512
_SAME_LIBRARY = {"typing_extensions": "typing", "llamon_agent": "studio"}


class Thing:
    def attribute(self, name: str) -> Value:
        """Lets a value defined outside this package offer attributes."""
        return ANY


Value: TypeAlias = str | int | float | Thing | None
FunctionNode: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

ANY = Thing()
"""A value that only a run would tell."""
MISSING = Thing()
"""The lack of a value: a name that isn't bound, or an argument that isn't passed."""


class Exit(Enum):
    """How a block stops early, from the nearest jump to the farthest."""

    CONTINUE = auto()
    BREAK = auto()
    RETURN = auto()
    RAISE = auto()


@dataclass(eq=False, slots=True)
class Guard:
    """An undecided condition that the code being read depends on."""

    skips: Exit | None = None
    """Set when the condition is that an earlier jump was not taken."""
    repeats: bool = False
    failed: bool = False
    """Set in an `except` block, where some of the `try` block has not happened after all."""


Guards: TypeAlias = tuple[Guard, ...]


def implied(guards: Guards, by: Guards) -> bool:
    return guards == by[: len(guards)]


@dataclass(frozen=True)
class Symbol(Thing):
    """An imported name: a module, something of a library's, or a binding not yet looked up."""

    parts: tuple[str, ...]
    folders: tuple[str, ...] = ()

    @property
    def known(self) -> str:
        """`package.name`, whichever of the package's modules it was imported from."""
        if not self.parts:
            return ""
        return f"{_SAME_LIBRARY.get(self.parts[0], self.parts[0])}.{self.parts[-1]}"

    def child(self, name: str) -> Symbol:
        return Symbol((*self.parts, name), self.folders)


@dataclass(eq=False)
class Choice(Thing):
    options: tuple[Value, ...]


@dataclass(eq=False)
class Maybe(Thing):
    """An element that a collection holds only on some runs, or an unknown number of times."""

    value: Value
    repeats: bool = False


REST = Maybe(ANY, repeats=True)


@dataclass(eq=False)
class Items(Thing):
    values: list[Value]
    kind: str = "list"
    guards: Guards = ()
    display: tuple[ast.List | ast.Tuple | ast.Set, Scope] | None = None
    """The literal that spells out these values, for as long as they are unchanged."""
    ordered: bool = True
    """False for a set and what is made from one, whose order differs from run to run."""

    @property
    def exact(self) -> bool:
        return not any(isinstance(value, Maybe) for value in self.values)


@dataclass(eq=False)
class Table(Thing):
    entries: dict[Value, Value]
    others: tuple[Value, ...] = ()
    """The values under keys that aren't known."""
    guards: Guards = ()
    ordered: bool = True
    """False once it is filled in the order of a set."""


@dataclass(eq=False)
class Namespace(Thing):
    variables: dict[str, Value]
    born: int
    """The step at which it was made. An undecided branch rolls back only what is older."""


@dataclass(eq=False)
class Scope(Namespace):
    source: Source
    parent: Scope | None = None
    function: Function | None = None
    is_class: bool = False
    statement: ast.stmt | None = None
    stars: list[Symbol] = field(default_factory=list)
    outer_names: dict[str, Scope] = field(default_factory=dict)
    returns: list[tuple[Value, Location]] = field(default_factory=list)
    yields: Items | None = None
    jumps: list[tuple[Exit, dict[str, Value]]] = field(default_factory=list)

    def chain(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    @property
    def module(self) -> Scope:
        return self.parent.module if self.parent else self


@dataclass(eq=False)
class Function(Thing):
    node: FunctionNode
    scope: Scope
    defaults: dict[str, Value]
    marks: frozenset[str] = frozenset()
    """The names of its library decorators, such as `staticmethod`."""
    receiver: Value = MISSING
    wraps: Function | None = None

    @property
    def original(self) -> Function:
        return self.wraps or self

    @property
    def name(self) -> str:
        node = self.original.node
        return "<lambda>" if isinstance(node, ast.Lambda) else node.name

    @property
    def location(self) -> Location:
        return self.original.scope.source.at(self.original.node)


@dataclass(eq=False)
class Class(Namespace):
    node: ast.ClassDef
    scope: Scope
    ancestors: tuple[Class, ...]
    foreign_bases: frozenset[str]
    """The `known` names of the library classes that it derives from, and of its decorators."""

    @property
    def lineage(self) -> tuple[Class, ...]:
        return (self, *self.ancestors)

    def find(self, name: str) -> Value:
        return next((c.variables[name] for c in self.lineage if name in c.variables), MISSING)

    def annotations(self) -> dict[str, tuple[ast.expr, Source]]:
        return {
            statement.target.id: (statement.annotation, cls.scope.source)
            for cls in reversed(self.lineage)
            for statement in cls.node.body
            if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)
        }


@dataclass(eq=False)
class Instance(Namespace):
    cls: Class
    base: Thing = ANY
    """What its library base class contributes."""


@dataclass(eq=False)
class Member(Thing):
    """A member of an enum. One that is also a `str` is interchangeable with its text."""

    cls: Class
    name: str
    value: Value
    text: str | None

    def __eq__(self, other: object) -> bool:
        theirs = other.text if isinstance(other, Member) else other
        return self is other or (self.text is not None and self.text == theirs)

    def __hash__(self) -> int:
        return id(self) if self.text is None else hash(self.text)


@dataclass(eq=False, slots=True)
class Site:
    """One evaluation of a call."""

    call: ast.Call
    scope: Scope
    statement: ast.stmt | None
    guards: Guards
    loops: int

    @property
    def source(self) -> Source:
        return self.scope.source

    @property
    def location(self) -> Location:
        # Every link of a chain starts where the chain does; its method's name tells them apart.
        return Location(self.scope.source.path, last_line(self.call.func))


@dataclass(eq=False, slots=True)
class Arguments:
    positional: list[Value] = field(default_factory=list)
    keywords: dict[str, Value] = field(default_factory=dict)
    open: bool = False
    """Whether a `*` or `**` may pass more."""
    site: Site | None = None
    injected: frozenset[str] = frozenset()
    """Parameters that the caller fills with unknown values if the function has them."""

    def get(self, index: int | None, *names: str) -> Value:
        if index is not None and index < len(self.positional):
            return self.positional[index]
        for name in names:
            if name in self.keywords:
                return self.keywords[name]
        return MISSING

    def values(self) -> list[Value]:
        return [*self.positional, *self.keywords.values()]


@dataclass(eq=False)
class Made(Thing):
    """The result of calling something of a library's."""

    callee: Symbol
    arguments: Arguments


@dataclass(eq=False)
class Subscripted(Thing):
    """A generic type with its arguments, such as `Literal["a"]`."""

    origin: str
    arguments: tuple[Value, ...]


@dataclass(eq=False)
class Native(Thing):
    """A callable whose effect is modelled here."""

    run: Callable[[Arguments], Value]


class Watched(Thing):
    """A value that must know when code that can't be followed gets hold of it."""

    def escape(self, site: Site) -> None:
        raise NotImplementedError


def options(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Choice) else (value,)


def join(values: Iterable[Value]) -> Value:
    """The value that is one of these."""
    found = {
        (type(option), option): option
        for value in values
        for option in options(present(value))
        if option is not MISSING
    }
    if len(found) == 1:
        return next(iter(found.values()))
    return Choice(tuple(found.values())) if 0 < len(found) <= MAX_OPTIONS else ANY


def present(element: Value) -> Value:
    return element.value if isinstance(element, Maybe) else element


def as_text(value: Value) -> str | None:
    if isinstance(value, Member):
        return value.text
    return value if isinstance(value, str) else None


def made_by(value: Value, *known: str) -> Arguments | None:
    return value.arguments if isinstance(value, Made) and value.callee.known in known else None


def keyword_table(keywords: dict[str, Value], is_open: bool) -> Table:
    return Table(dict(keywords.items()), (ANY,) if is_open else ())
