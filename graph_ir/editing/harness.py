"""Putting a node in a harness, changing the harness's settings, and taking it off."""

import ast
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from graph_ir.catalog import read_catalog
from graph_ir.editing.comments import comments_in, rescued
from graph_ir.editing.edit import Edit
from graph_ir.editing.groups import Group, Item, render, settled, written
from graph_ir.editing.imports import Imports
from graph_ir.editing.splitting import arguments_span, split, split_arguments
from graph_ir.editing.text import Change, left_of, right_of
from graph_ir.editing.wiring import require_evaluator
from graph_ir.errors import EditRefused, refusal
from graph_ir.harness import HARNESSED, Clause, Harness, InCode, Setting, Settings, mistakes_in
from graph_ir.model import Graph, Location, Node, Patch
from graph_ir.reading.actions import GENERATOR
from graph_ir.reading.drawing import Placed
from graph_ir.reading.steps import argument_code
from graph_ir.sources import Sources

_MODULE = "studio.runtime.flow"
_DEEPEST = 6
_Code = str | Group


def set_harness(sources: Sources, graph: Graph, node_path: str, harness: Harness | None) -> Patch:
    """Give a node exactly this harness, or none. Only what differs is written, and no default.

    A clause with a `place` is an edit of the one that was read there. Raises `EditRefused` when the
    edit isn't safe or adds a mistake, and `SourceError` when a file it needs is broken.
    """
    edit = Edit(sources, graph)
    placed = edit.go_to(node_path)
    node = placed.node
    if harness == node.harness:
        source = placed.step.site.source
        return Patch(source.path, source.text, source.text)
    edit.require_flow()
    if locked := node.harness.locked if node.harness else placed.shared:
        raise EditRefused(replace(locked, severity="error"))
    if harness:
        _validate(sources, node, harness)
    return _Harnessing(edit, placed, harness).patch()


def _validate(sources: Sources, node: Node, wanted: Harness) -> None:
    """A mistake that the file has already doesn't stand in the way of mending another."""
    known = set(mistakes_in(node.harness)) if node.harness else set()
    for mistake in mistakes_in(wanted):
        if mistake not in known:
            raise refusal(mistake.code, mistake.message, node.location)
    had = node.harness.strategies if node.harness else ()
    if added := [ref for ref in wanted.strategies if ref not in had]:
        catalog = read_catalog(sources)
        for ref in added:
            require_evaluator(catalog, ref, node.location)


class _Harnessing:
    """Rewrites the outermost call that leads straight to the harness, so that it can be wrapped."""

    def __init__(self, edit: Edit, placed: Placed, wanted: Harness | None) -> None:
        self._edit, self._node, self._wanted = edit, placed.node, wanted
        step, evaluation = placed.step, placed.evaluation
        wrapper = evaluation.holder if evaluation.wrapped else None
        inside = argument_code(wrapper.call, 0, "action") if wrapper else None
        target: ast.expr | None
        if placed.harness_site:
            target, scope = placed.harness_site.call, placed.harness_site.scope
        else:
            target, scope = (inside, wrapper.scope) if wrapper else (step.action_code, step.scope)
        if target is None:
            raise _unsafe("The node's action isn't an argument of its own", self._node.location)
        self._target = target
        chain = [target]
        if wrapper and inside is target:
            chain.insert(0, wrapper.call)
        self._is_inline = chain[0] is step.action_code
        self._in_call = self._is_inline and not step.in_sequence
        if self._in_call:
            chain.insert(0, step.site.call)
        self._path = list(map(_position, chain, chain[1:]))
        self._source = source = scope.source
        self._at = step.site.location if self._in_call else source.at(chain[0])
        self._span = (
            arguments_span(source, step.site.call) if self._in_call else source.span(chain[0])
        )
        self._style = edit.style(source)
        self._imports = Imports(edit.machine, scope, chain[0].lineno, self._style)
        self._expendable: list[str] = []

    def patch(self) -> Patch:
        text, (start, end) = self._source.text, self._span
        before, after = left_of(text, start), right_of(text, end)
        code = text[start:end]
        old = self._opened(split_arguments(code, self._at) if self._in_call else code)
        if isinstance(old, Group):
            old = settled(old, before, after, self._style)
        new = self._along(old, self._path)
        change = Change(start, end, render(new, before, after, self._style))
        comments = rescued(self._source, change, self._expendable)
        return self._edit.patch(
            self._source,
            [*self._imports.changes(), *comments, change],
            self._at,
            intended=partial(self._settle, is_intended=True),
            observed=partial(self._settle, is_intended=False),
            dropped=_names_used(self._target) if self._node.harness else (),
        )

    def _opened(self, code: _Code, depth: int = 0) -> _Code:
        """Take the calls and lists apart, as far as that loses nothing."""
        if isinstance(code, str) and code.endswith((")", "]")) and depth < _DEEPEST:
            with suppress(EditRefused):
                code = split(code, self._at)
        if isinstance(code, str):
            return code
        items = [replace(item, value=self._opened(item.value, depth + 1)) for item in code.items]
        has_comma = "," in code.gaps[-1] and "\n" in code.gaps[-1]
        return replace(code.having(items), tall=has_comma and depth > 0)

    def _group(self, code: _Code) -> Group:
        return code if isinstance(code, Group) else split(code, self._at)

    def _along(self, code: _Code, path: Sequence[int]) -> _Code:
        if not path:
            return self._harnessed(code)
        call = self._group(code)
        changed = call.with_value(path[0], self._along(call.items[path[0]].value, path[1:]))
        if self._wanted is None and _was_wrapped_by_us(call):
            return replace(changed, reflows=True)
        return changed

    def _harnessed(self, code: _Code) -> _Code:
        old, new = self._node.harness, self._wanted
        if old is None:
            call = Group("call", self._imports.of_library(_MODULE, HARNESSED), (Item(code),))
        else:
            call = self._group(code)
        if new is None:
            if (place := call.position(0, GENERATOR)) is None:
                raise _unsafe("This harness is given no generator", self._at)
            return call.items[place].value
        old = old or Harness()
        order = ["criteria", "threshold", "max_retries", "gates"]
        order += [name for name in new.parameters if name not in order]
        for name, had, has in (
            ("criteria", old.criteria, new.criteria),
            ("gates", old.gates, new.gates),
        ):
            if had != has:
                if name in old.fixed:
                    raise _unsafe(f"The {name} aren't a list written in this call", self._at)
                write = partial(self._list, had, has, name == "criteria") if has else None
                call = _with_argument(call, name, None, order, write)
        return self._with_settings(call, old, new, order)

    def _list(
        self, had: Sequence[Clause], has: Sequence[Clause], tall: bool, code: _Code | None
    ) -> Group:
        group = self._group(code) if code and had else Group("list", "", (), "[]", tall=tall)
        items = []
        for clause in has:
            if clause.place is None or not 0 <= clause.place < len(had):
                items.append(Item(self._clause(Clause(clause.kind), clause, None)))
            else:
                item, old = group.items[clause.place], had[clause.place]
                same = old == clause
                items.append(item if same else replace(item, value=self._clause(old, clause, item)))
        places = {clause.place for clause in has}
        for item in group.items:
            if item.index not in places:
                self._expendable += [*group.own_comments(), *comments_in(written(item.value))]
        return group.having(items)

    def _clause(self, old: Clause, new: Clause, item: Item | None) -> Group:
        if old.code or new.code or old.kind != new.kind or not new.parameters:
            raise _unsafe(f"`{old.code or new.code or new.kind}` isn't written out here", self._at)
        if item:
            call = self._group(item.value)
        else:
            call = Group("call", self._imports.of_library(_MODULE, new.kind), ())
        return self._with_settings(call, old, new, list(new.parameters))

    def _with_settings(self, call: Group, old: Settings, new: Settings, order: list[str]) -> Group:
        for place, (name, parameter) in enumerate(new.parameters.items()):
            was, value = old.get(name), new.get(name)
            if was == value:
                continue
            if isinstance(was, InCode) or isinstance(value, InCode):
                raise _unsafe(f"The {name} is only known when the flow runs", self._at)
            index = place if parameter.positional else None
            positional = sum(not item.prefix for item in call.items)
            # A default can't go while a later argument counts on its position.
            is_needed = name in new.stated or (index is not None and index < positional - 1)
            write = partial(self._value, parameter.shape, value) if is_needed else None
            if write and parameter.required and index == positional == len(call.items):
                call = call.having([*call.items, Item(write(None))])
            else:
                call = _with_argument(call, name, index, order, write)
        return call

    def _value(self, shape: str, value: Setting, old: _Code | None) -> _Code:
        if shape == "strategy":
            return self._imports.of_project(self._edit.sources.policy_file, str(value))
        if shape == "schema":
            try:
                return self._literal(json.loads(str(value)))
            except (ValueError, RecursionError):
                raise refusal("invalid_harness", "The schema is not JSON.", self._at) from None
        if isinstance(value, tuple) and isinstance(old, Group) and old.kind != "call":
            present = {_text_of(item): item for item in old.items}
            items = [present.pop(each, Item(self._literal(each))) for each in value]
            self._expendable += old.own_comments()
            return old.having(items)
        return self._literal(value)

    def _literal(self, value: object) -> _Code:
        if isinstance(value, str):
            quote = self._style.quote
            other = "'" if quote == '"' else '"'
            fewer = other if value.count(quote) > value.count(other) else quote
            return replace(self._style, quote=fewer).string(value)
        if isinstance(value, dict):
            pairs = (Item(self._literal(v), f"{self._literal(k)}: ") for k, v in value.items())
            return Group("list", "", tuple(pairs), "{}")
        if isinstance(value, list | tuple):
            return Group("list", "", tuple(Item(self._literal(each)) for each in value), "[]")
        return repr(value)

    def _settle(self, graph: Graph, *, is_intended: bool) -> Graph:
        """A harness that is kept in a variable leaves that variable as the action when it goes."""

        def settled_node(node: Node) -> Node:
            node = node if self._is_inline else replace(node, action="")
            return replace(node, harness=self._wanted) if is_intended else node

        nodes = (settled_node(n) if n.id == self._node.id else n for n in graph.nodes)
        return replace(graph, nodes=tuple(nodes))


def _with_argument(
    call: Group,
    name: str,
    index: int | None,
    order: list[str],
    write: Callable[[_Code | None], _Code] | None,
) -> Group:
    """`write` is given the argument's code, if it has any. Without it, the argument goes."""
    items, place = list(call.items), call.position(index, name)
    if place is not None and write:
        return call.with_value(place, write(items[place].value))
    if place is not None:
        del items[place]
    elif write:
        earlier = ["", GENERATOR, *order[: order.index(name)]]
        places = [i + 1 for i, item in enumerate(items) if item.keyword in earlier]
        items.insert(max(places, default=0), Item(write(None), f"{name}="))
    return call.having(items)


def _position(call: ast.expr, argument: ast.expr) -> int:
    assert isinstance(call, ast.Call)
    given = [*call.args, *(keyword.value for keyword in call.keywords)]
    return sorted(given, key=lambda each: (each.lineno, each.col_offset)).index(argument)


def _was_wrapped_by_us(call: Group) -> bool:
    """One argument to a line, with no comment, and no last comma that says to keep it so."""
    gaps = call.gaps
    return all("\n" in gap and "#" not in gap for gap in gaps) and "," not in gaps[-1]


def _text_of(item: Item) -> object:
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(f"({written(item.value)})")
    return None


def _names_used(code: ast.expr) -> set[str]:
    """A module that qualifies a name was imported by the file's author, never by an edit."""
    parts = list(ast.walk(code))
    owners = {part.value for part in parts if isinstance(part, ast.Attribute)}
    return {part.id for part in parts if isinstance(part, ast.Name) and part not in owners}


def _unsafe(what: str, at: Location) -> EditRefused:
    return refusal(
        "unsafe_edit", f"{what}, so that can't be changed here. Edit it in the code.", at
    )
