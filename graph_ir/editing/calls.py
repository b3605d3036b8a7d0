"""Adding a builder call to the source and taking one out, as a statement or a link of a chain."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from graph_ir.editing.edit import Edit
from graph_ir.editing.groups import Group, Item, render
from graph_ir.editing.imports import Imports
from graph_ir.editing.style import Style
from graph_ir.editing.text import (
    Change,
    Lines,
    block_of,
    ends_line,
    indentation,
    insert_after,
    insert_before,
    left_of,
    lines_of,
    owns_lines,
    remove_lines,
    right_of,
    top_of_comments,
)
from graph_ir.errors import EditRefused, refusal
from graph_ir.model import Patch
from graph_ir.parsing import Source, last_line
from graph_ir.reading.steps import Gap, Step
from graph_ir.static.values import Site, implied

_MAX_ATTEMPTS = 6


class Spot:
    """A place where one more call on the builder can be written."""

    def __init__(self, edit: Edit, site: Site, place: Callable[[Group, Style], Change]) -> None:
        self.site = site
        self.style = edit.style(site.source)
        self.imports = Imports(edit.machine, site.scope, site.call.lineno, self.style)
        self._place = place

    def write(self, method: str, *arguments: str) -> list[Change]:
        call = Group("call", f".{method}", tuple(map(Item, arguments)))
        return [*self.imports.changes(), self._place(call, self.style)]


def first_that_works(
    edit: Edit, kinds: tuple[type, ...], attempt: Callable[[Spot], Patch]
) -> Patch:
    """Try beside the last call of these kinds, then further off. The first refusal is reported."""
    refusals: list[EditRefused] = []
    for _, spot in zip(range(_MAX_ATTEMPTS), _spots(edit, kinds), strict=False):
        try:
            return attempt(spot)
        except EditRefused as refused:
            refusals.append(refused)
    message = "No place was found where a call on this builder can be added. Add it in the code."
    raise refusals[0] if refusals else refusal("unsafe_edit", message, edit.graph.location)


def method_name(edit: Edit, long: str) -> str:
    """`add_node` or `node`, as the builder's other calls have it."""
    used = {method_of(step.site) for step in edit.drawing.blueprint.steps}
    short = long.removeprefix("add_")
    takes_short = edit.drawing.blueprint.builder.takes_evaluators
    is_plain = long in used or (short not in used and used & {"add_node", "add_edge"})
    return short if takes_short and not is_plain else long


def method_of(site: Site) -> str:
    return site.call.func.attr if isinstance(site.call.func, ast.Attribute) else ""


def refuse_shared(edit: Edit, step: Step, what: str) -> None:
    """Refuse to change a call that does more than the one thing."""
    blueprint, site = edit.drawing.blueprint, step.site
    if method_of(site) == "add_sequence":
        reason = "is part of an add_sequence, where its neighbours would be joined instead"
    elif site.loops > blueprint.builder.site.loops:
        reason = "is made in a loop"
    elif sum(other.site.call is site.call for other in blueprint.steps) > 1:
        reason = "is made by a call that runs more than once"
    elif len(blueprint.builder.recorder.users[site.call]) > 1:
        reason = "is made by code that another flow uses too"
    else:
        return
    raise refusal("unsafe_edit", f"{what} {reason}. Change it in the code.", site.location)


def remove_calls(source: Source, sites: Sequence[Site]) -> list[Change]:
    by_statement: dict[ast.stmt | None, list[Site]] = defaultdict(list)
    for site in sites:
        by_statement[site.statement].append(site)
    changes: list[Change] = []
    lines: list[Lines] = []
    whole: list[ast.stmt] = []
    for statement, doomed in by_statement.items():
        chain = links(statement)
        if statement is None or any(
            site.call not in chain or not method_of(site) for site in doomed
        ):
            message = "This call is part of a larger expression. Remove it in the code."
            raise refusal("unsafe_edit", message, doomed[0].location)
        if len(doomed) < len(chain) or not _is_only_wiring(source, statement):
            for site in doomed:
                removal = _link_removal(source, site.call)
                changes += [removal] if isinstance(removal, Change) else []
                lines += [] if isinstance(removal, Change) else [removal]
        elif owns_lines(source, statement):
            whole.append(statement)
        else:
            message = "This call shares its line with other code. Remove it in the code."
            raise refusal("unsafe_edit", message, doomed[0].location)
    for statement in whole:
        block = block_of(source, statement)
        if statement is block[0] and all(other in whole for other in block):
            changes.append(Change(*source.span(statement), "pass"))
        else:
            lines.append(lines_of(statement))
    return [*changes, *remove_lines(source, lines)]


def links(statement: ast.stmt | None) -> list[ast.Call]:
    """The calls of the chain that is the statement's value, last first."""
    chain, code = [], getattr(statement, "value", None)
    while isinstance(code, ast.Call):
        chain.append(code)
        code = code.func.value if isinstance(code.func, ast.Attribute) else None
    return chain


def _receiver(source: Source, call: ast.Call) -> str | None:
    """The name or attribute that a call is made on."""
    owner = call.func.value if isinstance(call.func, ast.Attribute) else None
    return source.segment(owner) if isinstance(owner, ast.Name | ast.Attribute) else None


def _is_only_wiring(source: Source, statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assign) and len(statement.targets) == 1:
        return source.segment(statement.targets[0]) == _receiver(source, links(statement)[-1])
    return isinstance(statement, ast.Expr)


def _dot(source: Source, call: ast.Call) -> int:
    return source.text.rfind(".", 0, source.span(call.func)[1])


def _link_removal(source: Source, call: ast.Call) -> Change | Lines:
    text, start, end = source.text, _dot(source, call), source.span(call)[1]
    if left_of(text, start).strip():
        return Change(start, end)
    above = source.lines[last_line(call.func) - 2]
    if ends_line(text, end) and not above.endswith("\\"):
        return last_line(call.func), last_line(call)
    return Change(start if "#" in above else len(text[:start].rstrip(" \t\n\\")), end)


def _spots(edit: Edit, kinds: tuple[type, ...]) -> Iterator[Spot]:
    blueprint = edit.drawing.blueprint
    made, users = blueprint.builder.site, blueprint.builder.recorder.users
    runs: dict[ast.Call, int] = defaultdict(int)
    for step in blueprint.steps:
        runs[step.site.call] += method_of(step.site) != "add_sequence"

    def is_usable(site: Site) -> bool:
        once = (
            site.loops <= made.loops and runs[site.call] <= 1 and len(users.get(site.call, ())) <= 1
        )
        return once and implied(site.guards, made.guards) and site.call in links(site.statement)

    def is_nested(site: Site) -> bool:
        """A condition that holds today may not tomorrow, so new code stays out of it."""
        assert site.statement
        function = site.scope.function
        body = function.node.body if function else site.source.tree.body
        beside = (
            site.scope is made.scope
            and made.statement
            and site.statement.col_offset <= made.statement.col_offset
        )
        return not (beside or (isinstance(body, list) and site.statement in body))

    steps = [step for step in blueprint.steps if not isinstance(step, Gap) and is_usable(step.site)]
    steps = [step for step in steps if not is_nested(step.site)]
    steps.sort(key=lambda step: step.site.source is made.source)
    alike = [step.site for step in steps if isinstance(step, kinds)]
    compiling = blueprint.compile_site
    for site in dict.fromkeys([*alike[-1:], *(step.site for step in steps[-1:])]):
        yield from _after(edit, site)
    if compiling and is_usable(compiling) and not is_nested(compiling):
        yield from _before(edit, compiling)
    if is_usable(made):
        yield from _after(edit, made)


def _after(edit: Edit, site: Site) -> Iterator[Spot]:
    source, statement, chain = site.source, site.statement, links(site.statement)
    assert statement
    receiver = _receiver(source, site.call)
    if site is edit.drawing.blueprint.builder.site and isinstance(
        statement, ast.Assign | ast.AnnAssign
    ):
        receiver = source.segment(
            statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        )
    elif not _is_only_wiring(source, statement):
        receiver = None
    if len(chain) > 1 or receiver is None:
        yield Spot(edit, site, lambda call, style: _link_after(source, site.call, call, style))
    elif owns_lines(source, statement):
        lead = indentation(source.lines[statement.lineno - 1]) + receiver
        line = last_line(statement)
        yield Spot(
            edit,
            site,
            lambda call, style: insert_after(source, line, lead + render(call, lead, "", style)),
        )


def _before(edit: Edit, site: Site) -> Iterator[Spot]:
    source, statement = site.source, site.statement
    receiver = _receiver(source, site.call)
    if statement and receiver and owns_lines(source, statement):
        lead = indentation(source.lines[statement.lineno - 1]) + receiver
        line = top_of_comments(source, statement.lineno)
        yield Spot(
            edit,
            site,
            lambda call, style: insert_before(source, line, lead + render(call, lead, "", style)),
        )


def _link_after(source: Source, anchor: ast.Call, call: Group, style: Style) -> Change:
    text, end = source.text, source.span(anchor)[1]
    is_link = isinstance(anchor.func, ast.Attribute)
    indent = left_of(text, _dot(source, anchor)) if is_link else "?"
    if indent.strip():
        return Change(
            end, end, render(call, left_of(text, end), right_of(text, end), style, "flat")
        )
    link = indent + render(call, indent, "", style)
    if source.lines[last_line(anchor.func) - 2].endswith("\\"):
        return Change(end, end, f" \\\n{link}")
    if ends_line(text, end):
        return insert_after(source, last_line(anchor), link)
    return Change(end, end, f"\n{link}")
