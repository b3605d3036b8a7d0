"""Setting which evaluators a node runs, and how."""

import ast
from collections import Counter
from dataclasses import replace

from graph_ir.catalog import read_catalog
from graph_ir.checks import repeated_score
from graph_ir.editing.comments import rescued
from graph_ir.editing.edit import Edit
from graph_ir.editing.groups import Fresh, Group, Item, render, settled
from graph_ir.editing.imports import Imports
from graph_ir.editing.splitting import arguments_span, split, split_arguments
from graph_ir.editing.text import Change, left_of, right_of
from graph_ir.errors import EditRefused, refusal
from graph_ir.model import Catalog, Graph, Location, Node, Patch, Wiring
from graph_ir.reading.drawing import Placed
from graph_ir.reading.evaluation import KEYWORDS, NODE_ONLY, PACING, invalid, is_valid
from graph_ir.reading.steps import argument_code
from graph_ir.sources import Sources

_SETTINGS = tuple(name for name in KEYWORDS if name != "evaluators")


def wire(sources: Sources, graph: Graph, node_path: str, wiring: Wiring) -> Patch:
    """Give a node exactly this wiring. Without evaluators, its other settings go too.

    A setting that the source computes is left as it is unless `wiring` changes it. Background
    scoring and the sample rate stay for as long as their call does. Raises `EditRefused` when the
    edit isn't safe, and `SourceError` when a file it needs is broken.
    """
    edit = Edit(sources, graph)
    placed = edit.go_to(node_path)
    node = placed.node
    if not wiring.evaluators:
        wiring = Wiring() if node.wiring.evaluators else node.wiring
    if node.locked and (wiring != node.wiring or node.locked.severity == "error"):
        raise EditRefused(replace(node.locked, severity="error"))
    if wiring == node.wiring:
        source = placed.step.site.source
        return Patch(source.path, source.text, source.text)
    _validate(sources, node, wiring)
    return _Rewiring(edit, placed, wiring).patch()


def _validate(sources: Sources, node: Node, wiring: Wiring) -> None:
    for name in _SETTINGS:
        if not is_valid(name, getattr(wiring, name)):
            raise EditRefused(invalid(name, node.location))
        is_set = getattr(wiring, name) != getattr(Wiring(), name)
        if is_set and name in NODE_ONLY and node.kind in ("agent", "orchestrator"):
            message = f"An {node.kind}'s whole final output is scored, so it takes no {name}."
            raise refusal("invalid_wiring", message, node.location)
    added = Counter(wiring.evaluators) - Counter(node.wiring.evaluators)
    if not added:
        return
    catalog = read_catalog(sources)
    for ref in added:
        require_evaluator(catalog, ref, node.location)
    if score := repeated_score(wiring.evaluators, catalog):
        message = f"Two of these evaluators record the score {score!r}. Choose one of them."
        raise refusal("duplicate_score_name", message, node.location)


def require_evaluator(catalog: Catalog, ref: str, at: Location) -> None:
    """Refuse a reference that code at this place couldn't use."""
    if not (entry := catalog.get(ref)):
        known = ", ".join(entry.ref for entry in catalog.evaluators[:20]) or "none yet"
        message = f"{catalog.file} has no evaluator `{ref}`. Declare it there. It has: {known}."
        raise refusal("unknown_evaluator", message, at)
    if catalog.file == at.file and entry.location.line > at.line:
        message = f"`{ref}` is declared below the node that would use it. Move it above."
        raise refusal("unsafe_edit", message, entry.location)


class _Rewiring:
    """Rewrites the node's call if the settings are in it, else the expression that has them."""

    def __init__(self, edit: Edit, placed: Placed, wanted: Wiring) -> None:
        self._edit, self._node, self._wanted = edit, placed.node, wanted
        step, evaluation = placed.step, placed.evaluation
        self._holder = evaluation.holder
        self._wrapper = evaluation.holder.call if evaluation.holder and evaluation.wrapped else None
        self._is_inline = self._wrapper in (None, step.action_code)
        self._in_call = self._is_inline and not step.in_sequence
        self._uses_keywords = (
            self._in_call and not self._wrapper and edit.drawing.blueprint.builder.takes_evaluators
        )
        self._action_index = 1 if step.name_code else 0
        scope = self._holder.scope if self._holder else step.scope
        code = step.site.call if self._in_call else self._wrapper or step.action_code
        assert code, "a node whose action has no code of its own is locked"
        self._source, self._at = scope.source, scope.source.at(code)
        self._span = (
            arguments_span(self._source, step.site.call)
            if self._in_call
            else self._source.span(code)
        )
        self._style = edit.style(self._source)
        self._imports = Imports(edit.machine, scope, code.lineno, self._style)
        self._expendable: list[str] = []

    def patch(self) -> Patch:
        text, (start, end) = self._source.text, self._span
        before, after = left_of(text, start), right_of(text, end)
        old = self._read(text[start:end], before, after, wrapped=bool(self._wrapper))
        new = self._changed(old)
        layouts: tuple[Fresh, ...] = ("fit", "split", "flat")
        for layout in layouts:
            written = render(new, before, after, self._style, layout)
            if self._can_be_undone(old, written, before, after):
                break
        change = Change(start, end, written)
        changes = [*rescued(self._source, change, self._expendable), change]
        return self._edit.patch(
            self._source,
            [*self._imports.changes(), *changes],
            self._at,
            intended=self._intended,
            observed=self._observed,
            dropped=self._dropped(),
        )

    def _read(self, text: str, before: str, after: str, *, wrapped: bool) -> str | Group:
        if self._in_call:
            group = split_arguments(text, self._at)
            if wrapped:
                place = self._action_place(group)
                group = group.with_value(
                    place, self._with_list(split(str(group.items[place].value), self._at))
                )
            elif self._uses_keywords:
                group = self._with_list(group)
        elif wrapped:
            group = self._with_list(split(text, self._at))
        else:
            return text
        return settled(group, before, after, self._style)

    def _with_list(self, call: Group) -> Group:
        place = call.position(None, "evaluators")
        if place is None or call.items[place].value == "None":
            return call
        return call.with_value(place, split(str(call.items[place].value), self._at))

    def _action_place(self, call: Group) -> int:
        place = call.position(self._action_index, "action" if self._action_index else "node")
        if place is None:
            message = "The node's action isn't an argument of its own here. Edit it in the code."
            raise refusal("unsafe_edit", message, self._at)
        return place

    def _changed(self, old: str | Group) -> str | Group:
        if isinstance(old, str) or not self._in_call:
            return self._wrapped(old)
        if self._uses_keywords:
            return self._with_settings(old)
        place = self._action_place(old)
        return old.with_value(place, self._wrapped(old.items[place].value))

    def _wrapped(self, action: str | Group) -> str | Group:
        if isinstance(action, str):
            name = self._imports.of_library("studio.runtime.flow", "evaluated")
            action = Group("call", name, (Item(action),))
        wrapper = self._with_settings(action)
        return wrapper if self._wanted.evaluators else wrapper.items[0].value

    def _with_settings(self, call: Group) -> Group:
        items, order = list(call.items), list(KEYWORDS.values())
        for name, keyword in KEYWORDS.items():
            if name in NODE_ONLY and self._edit.graph.is_server:
                continue  # Its `output_key` chooses the answer, with or without evaluators.
            value = getattr(self._wanted, name)
            if self._wanted.evaluators and value == getattr(self._node.wiring, name):
                continue
            place = next((i for i, item in enumerate(items) if item.keyword == keyword), None)
            old = items[place].value if place is not None else ""
            code = self._list(old) if name == "evaluators" else self._literal(value)
            if value == getattr(Wiring(), name):
                items = [item for item in items if item.keyword != keyword]
            elif place is not None:
                items[place] = replace(items[place], value=code)
            else:
                earlier = [
                    i
                    for i, item in enumerate(items)
                    if item.keyword in order[: order.index(keyword)]
                ]
                items.insert(earlier[-1] + 1 if earlier else len(items), Item(code, f"{keyword}="))
        return call.having(items)

    def _list(self, old: str | Group) -> Group:
        group = old if isinstance(old, Group) and old.items else Group("list", "", (), "[]")
        self._expendable += group.own_comments()
        present = list(zip(self._node.wiring.evaluators, group.items, strict=True))
        items = []
        for ref in self._wanted.evaluators:
            if kept := next((pair for pair in present if pair[0] == ref), None):
                present.remove(kept)
                items.append(kept[1])
            else:
                items.append(Item(self._imports.of_project(self._edit.sources.policy_file, ref)))
        return group.having(items)

    def _literal(self, value: str | float | None) -> str:
        if isinstance(value, str):
            return self._style.string(value)
        return repr(value if value is None else float(value))

    def _can_be_undone(self, old: str | Group, written: str, before: str, after: str) -> bool:
        """An author's own layout must not come to look like ours, or a detach would reflow it."""
        if not self._wanted.evaluators or isinstance(old, str) or old.reflows:
            return True
        if not any("\n" in gap for gap in old.gaps):
            return True
        new = self._read(written, before, after, wrapped=not self._uses_keywords)
        return isinstance(new, str) or not new.reflows

    def _dropped(self) -> set[str]:
        if self._holder is None or set(self._node.wiring.evaluators) <= set(
            self._wanted.evaluators
        ):
            return set()
        listed = argument_code(self._holder.call, None, "evaluators")
        # A module that qualifies a name was imported by the file's author, never by an edit.
        used = [*getattr(listed, "elts", ()), self._wrapper and self._wrapper.func]
        return {code.id for code in used if isinstance(code, ast.Name)}

    def _intended(self, graph: Graph) -> Graph:
        node, wanted = self._node, self._wanted
        if self._wrapper and not wanted.evaluators:
            node = replace(node, unknown=(), background=False, sample_rate=1.0)
        unknown = [
            name
            for name in node.unknown
            if name in PACING
            or (wanted.evaluators and getattr(wanted, name) == getattr(node.wiring, name))
        ]
        changed = replace(
            node,
            action=node.action if self._is_inline else "",
            wiring=wanted,
            unknown=tuple(unknown),
            undefined=tuple(ref for ref in node.undefined if ref in wanted.evaluators),
        )
        return replace(graph, nodes=tuple(changed if n.id == node.id else n for n in graph.nodes))

    def _observed(self, graph: Graph) -> Graph:
        """A wrapper that is kept in a variable leaves that variable as the action when it goes."""
        if self._is_inline:
            return graph
        nodes = (replace(n, action="") if n.id == self._node.id else n for n in graph.nodes)
        return replace(graph, nodes=tuple(nodes))
