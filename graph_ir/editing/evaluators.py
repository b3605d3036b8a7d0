"""What an editor needs to begin a new evaluator at the end of a policy's unsaved text."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count

from graph_ir.editing.imports import Imports
from graph_ir.editing.style import style_of
from graph_ir.editing.text import Change, apply
from graph_ir.errors import EditRefused, SourceError, refusal
from graph_ir.model import EvaluatorKind, Location
from graph_ir.parsing import parse
from graph_ir.sources import Sources
from graph_ir.static.machine import Machine
from graph_ir.static.values import MISSING, Scope, Symbol

_MAX_CUTS = 20
_JUDGE = "judge_llm"
_NEEDED: dict[EvaluatorKind, tuple[str, ...]] = {
    "function": ("evaluator", "EvaluationContext"),
    "judged": ("evaluator", "EvaluationContext", "EvaluationJudge", "EvaluationResult"),
    "rubric": ("RubricEvaluator",),
    "groundedness": ("EvaluationContext", "GroundednessEvaluator"),
}


@dataclass(frozen=True, slots=True)
class EvaluatorStart:
    name: str
    """Free both as a Python name and as a score's name."""
    decorator: str
    context_class: str
    """What the file calls `evaluator` and `EvaluationContext`, once it has the imports."""
    imports: tuple[Change, ...]
    names: Mapping[str, str] = field(default_factory=dict)
    """The same for all that its kind uses. `LLMConfig` is here if `judge_llm` must be declared."""


def start_evaluator(sources: Sources, kind: EvaluatorKind = "function") -> EvaluatorStart:
    """Raises `EditRefused` if a name that must be imported already means something else."""
    path = sources.policy_file
    text = sources.text(path) or ""
    # Imports are placed ahead of a statement, so one stands in for the evaluator.
    readable = _part_that_parses(path, text)
    sources = sources.with_text(path, f"{readable}\npass")
    machine = Machine(sources, {})
    with machine.within_limits(path):
        scope = machine.modules.load(path)
        imports = Imports(machine, scope, len(scope.source.lines), style_of(sources, scope.source))
        is_renamed = re.search(r"(?m)^from llamon_agent\b", text) is not None
        package = "llamon_agent" if is_renamed else "studio.runtime"
        names = {
            name: name
            if _is_starred(machine, scope, name)
            else imports.of_library(f"{package}.evaluation", name)
            for name in _NEEDED[kind]
        }
        if kind != "function":
            if judge := _own_judge(machine, scope, imports):
                names[_JUDGE] = judge
            else:
                names[_JUDGE] = _JUDGE
                names["LLMConfig"] = imports.of_library(f"{package}.config", "LLMConfig")
        changes = tuple(_within(readable, change) for change in imports.changes())
    try:
        parse(path, apply(readable, changes))
    except SourceError:
        message = (
            "The imports are laid out in a way that can't be added to safely. Edit them yourself."
        )
        raise refusal("unsafe_edit", message, Location(path, 1)) from None
    decorator, context_class = (names.get(name, name) for name in _NEEDED["function"])
    return EvaluatorStart(_free_name(text), decorator, context_class, changes, names)


def _own_judge(machine: Machine, scope: Scope, imports: Imports) -> str | None:
    """The project's `judge_llm`: the policy's own, else that of the config.py beside it."""
    if machine.modules.binding(_JUDGE, scope) is not MISSING:
        return _JUDGE
    path = posixpath.join(posixpath.dirname(scope.source.path), "config.py")
    exists = machine.modules.sources.text(path) is not None
    config = machine.modules.imported(path) if exists else None
    try:
        return imports.of_project(path, _JUDGE) if config and _JUDGE in config.variables else None
    except EditRefused:
        return None


def _is_starred(machine: Machine, scope: Scope, name: str) -> bool:
    """Whether a `*`, or an import that a module passes on, already gives our name."""
    bound = machine.modules.binding(name, scope)
    return isinstance(bound, Symbol) and bound.known == f"studio.{name}"


def _within(text: str, change: Change) -> Change:
    """An import that was put right ahead of the stand-in goes on a line after the text."""
    if change.start <= len(text):
        return change
    gap = "\n" if text and not text.endswith("\n") else ""
    return Change(len(text), len(text), gap + change.text)


def _free_name(text: str) -> str:
    words = set(re.findall(r"\w+", text))
    names = ("new_evaluator" if n == 1 else f"new_evaluator_{n}" for n in count(1))
    return next(name for name in names if words.isdisjoint((name, f"{name}_evidence")))


def _part_that_parses(path: str, text: str) -> str:
    """A draft is often half typed, and its imports come before the mistake."""
    lines = text.split("\n")
    for _ in range(_MAX_CUTS):
        try:
            return parse(path, "\n".join(lines)).text
        except SourceError as error:
            lines = lines[: min(error.diagnostic.line, len(lines)) - 1]
    return ""
