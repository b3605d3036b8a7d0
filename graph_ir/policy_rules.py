"""Mistakes in a policy file that the runtime would refuse when the file is imported."""

import ast
from collections.abc import Iterator, Mapping, Sequence

from graph_ir.errors import error, warning
from graph_ir.model import CatalogEntry, Diagnostic, Location
from graph_ir.static.values import Thing, Value

_KEYWORDS = ("name", "threshold", "version", "judge_llm")


def is_acceptable(name: str, value: Value) -> bool:
    if name == "threshold":
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return value is None or (is_number and isinstance(value, int | float) and 0 <= value <= 1)
    if name == "uses_judge":
        return isinstance(value, bool)
    return isinstance(value, str) and bool(value.strip())


def field_mistakes(
    fields: Mapping[str, Value], at: Location, *, threshold_required: bool
) -> Iterator[Diagnostic]:
    threshold = fields["threshold"]
    if not isinstance(threshold, Thing) and (
        not is_acceptable("threshold", threshold) or (threshold is None and threshold_required)
    ):
        what = "a bool" if isinstance(threshold, bool) else "this value"
        message = f"A threshold must be a number from 0 to 1, not {what}. Write one such as 0.5."
        yield error("invalid_threshold", message, at)
    for name in ("name", "version"):
        value = fields[name]
        if not isinstance(value, Thing | None) and not is_acceptable(name, value):
            yield _invalid(f"An evaluator's {name} must be a string that isn't blank.", at)


def unnamed(at: Location) -> Diagnostic:
    return _invalid('@evaluator needs the name of its score. Write @evaluator("name").', at)


def decorator_mistakes(call: ast.Call, at: Location) -> Iterator[Diagnostic]:
    keywords = [keyword.arg for keyword in call.keywords]
    if not call.args and "name" not in keywords and None not in keywords:
        yield unnamed(at)
    if len(call.args) > 1:
        yield _invalid("@evaluator takes only its name by position. Write threshold=...", at)
    for keyword in keywords:
        if keyword and keyword not in _KEYWORDS:
            yield _invalid(f"@evaluator has no `{keyword}`. It takes {', '.join(_KEYWORDS)}.", at)


def function_mistakes(
    function: ast.FunctionDef | ast.AsyncFunctionDef, uses_judge: Value, at: Location
) -> Iterator[Diagnostic]:
    if len(function.decorator_list) > 1:
        return  # Another decorator may change how the function is called.
    signature = function.args
    positional = [*signature.posonlyargs, *signature.args]
    keywords = dict(zip((a.arg for a in signature.kwonlyargs), signature.kw_defaults, strict=True))
    if uses_judge is True:
        if isinstance(function, ast.FunctionDef):
            message = f"`{function.name}` uses a judge, so it must be async. Write `async def`."
            yield error("sync_judge", message, at)
        if "judge" not in keywords:
            message = f"`{function.name}` has a judge_llm, so it must take `*, judge`. Add that."
            yield error("judge_parameter", message, at)
            return
    elif uses_judge is False and "judge" in keywords and keywords["judge"] is None:
        message = f"`{function.name}` takes a judge but is given none. Add judge_llm=..."
        yield error("judge_parameter", message, at)
    unfilled = [name for name, default in keywords.items() if default is None and name != "judge"]
    takes_one = (positional or signature.vararg) and len(positional) - len(signature.defaults) <= 1
    if unfilled or not takes_one:
        yield _invalid(f"`{function.name}` must take one argument, the evaluation context.", at)


def judged_mistakes(
    kind: str, positional: Sequence[str], call: ast.Call, at: Location
) -> Iterator[Diagnostic]:
    """The last of the `positional` parameters is the one that has no default."""
    given = {keyword.arg: keyword.value for keyword in call.keywords}
    given |= dict(zip(positional, call.args, strict=False))
    rubric = given.get("rubric")
    if isinstance(rubric, ast.Dict) and not rubric.keys:
        yield _invalid("The rubric is empty. Give it at least one criterion.", at)
    judges = [name for name in ("judge_llm", "llm") if name in given and not _is_none(given[name])]
    if len(judges) > 1:
        yield _invalid("llm is another name for judge_llm. Keep only judge_llm.", at)
    is_open = None in given or any(isinstance(code, ast.Starred) for code in call.args)
    if not is_open and positional[-1] not in given:
        yield _invalid(f"{kind} needs {positional[-1]}=... Add it.", at)


def _is_none(code: ast.expr) -> bool:
    return isinstance(code, ast.Constant) and code.value is None


def shared_names(entries: Sequence[CatalogEntry]) -> Iterator[Diagnostic]:
    first: dict[str, CatalogEntry] = {}
    for entry in entries:
        other = first.setdefault(entry.name, entry) if entry.name else entry
        if other.location != entry.location:
            message = (
                f"`{other.ref}` and `{entry.ref}` both record the score {entry.name!r}, so no node "
                "can have both. Give each its own name."
            )
            yield warning("duplicate_score_name", message, entry.location)


def _invalid(message: str, at: Location) -> Diagnostic:
    return error("invalid_evaluator", message, at)
