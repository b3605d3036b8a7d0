"""Switching a policy's mode in its TOML. Nothing but the value changes."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.items import Item, String, StringType

from graph_ir import Patch
from studio.runtime.orchestrator.policy import MODES
from studio.workspace.errors import InvalidInput, NotFound, Refused, UnsafeEdit
from studio.workspace.project import Project
from studio.workspace.reading import Reading
from studio.workspace.survey import survey_project
from studio.workspace.toml_statements import Statement, statements
from studio.workspace.writing.editing import Plan
from studio.workspace.writing.history import Cause


def plan_mode(project: Project, flow_name: str | None, mode: str) -> Plan:
    """Made from the files as they are now. `editing.apply` saves it."""
    if mode not in MODES:
        raise InvalidInput(f"The mode must be one of {', '.join(MODES)}, not {mode!r}.")
    reading = Reading(project.files)
    flow = survey_project(project, reading).flow(flow_name)
    workflow = flow.workflow
    if workflow and workflow.locked:
        raise UnsafeEdit(workflow.locked)
    if not (workflow and workflow.policy and workflow.name and workflow.config_file):
        raise NotFound(f"{flow.name} has no verification policy, so it has no mode.")
    file = reading.file(workflow.config_file)
    assert file, "the policy was read from it"
    after = file.text if workflow.mode == mode else with_mode(file.text, workflow.name, mode)
    if after is None:
        at = workflow.policy.place("mode")
        message = "The mode is written in a way that can't be switched here. Edit the file."
        raise Refused(message, file=at.file, line=at.line)
    cause = Cause(f"setting the verification mode to {mode}", "flow")
    return Plan(Patch(file.path, file.text, after), file.checksum, cause)


def with_mode(text: str, workflow: str, mode: str) -> str | None:
    """The first splice after which the file reads as it did, but for the mode.

    tomlkit reads and writes the one statement: given the whole file, it may reorder its tables.
    """
    wanted = _read(text)
    policy = wanted["verification"][workflow]
    if not isinstance(policy, dict):
        return None
    splices = _replacing if "mode" in policy else _adding
    policy["mode"] = mode
    for start, end, new in splices(text, ("verification", workflow), mode):
        with suppress(tomllib.TOMLDecodeError):
            if _read(after := text[:start] + new + text[end:]) == wanted:
                return after
    return None


def _read(text: str) -> dict[str, Any]:
    return tomllib.loads(text, parse_float=str)  # As a float, nan would differ from itself.


def _replacing(text: str, table: tuple[str, str], mode: str) -> Iterator[tuple[int, int, str]]:
    path = (*table, "mode")
    if holder := _holder(text, path):
        old = _item(text, holder, path)
        for found in re.compile(re.escape(old.as_string())).finditer(
            text, holder.start, holder.end
        ):
            yield found.start(), found.end(), _quoted_like(old, mode)


def _adding(text: str, table: tuple[str, str], mode: str) -> Iterator[tuple[int, int, str]]:
    if inline := _holder(text, table):
        setting = f"mode = {_quoted_like(None, mode)}"
        # Into the policy's own braces or, where it is dotted keys in wider ones, into those.
        for brace in re.compile(r"\{( *)").finditer(text, inline.start, inline.end):
            for keys in ((), table[1:], table):
                prefix = "".join(f"{tomlkit.key(key).as_string()}." for key in keys)
                yield brace.end(), brace.end(), f"{prefix}{setting}, "
        return
    own = [each for each in statements(text) if each.path[: len(table)] == table]
    settings = [each for each in own if len(each.table) <= len(table) < len(each.path)]
    if settings:
        first = settings[0]
        indent = re.compile(r"[ \t]*").match(text, first.start)
        key = tomlkit.key([*table[len(first.table) :], "mode"]).as_string()
        value = _quoted_like(_item(text, first, first.path), mode, multiline=False)
        # Below the header, so that a comment stays above the setting that it is about.
        end = next((each.end for each in own if each.path == table), first.end)
        yield end, end, f"\n{indent[0] if indent else ''}{key} = {value}"
    elif own:
        yield own[0].end, own[0].end, f"\nmode = {_quoted_like(None, mode)}"


def _holder(text: str, path: tuple[str, ...]) -> Statement | None:
    """The setting whose value is the one at `path`, or is an inline table around it."""
    settings = (each for each in statements(text) if each.path != each.table)
    return next((each for each in settings if each.path == path[: len(each.path)]), None)


def _item(text: str, holder: Statement, path: tuple[str | int, ...]) -> Item:
    found: Any = tomlkit.parse(text[holder.start : holder.end])
    for key in path[len(holder.table) :]:
        found = found[key]
    item: Item = tomlkit.item(found)  # A boolean comes out as Python's own.
    return item


def _quoted_like(old: Item | None, mode: str, *, multiline: bool = True) -> str:
    style = old.type if isinstance(old, String) else StringType.SLB
    long = multiline and style.is_multiline()
    return tomlkit.string(mode, literal=style.is_literal(), multiline=long).as_string()
