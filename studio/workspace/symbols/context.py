"""Telling jedi what an evaluator's `context` is, when the code doesn't."""

import re
from collections.abc import Iterator

import parso
from parso.python.tree import Function, Param, Scope

ALIAS = "_StudioEvaluation"
_ANNOTATION = f': "{ALIAS}.EvaluationContext"'
_DECORATOR = re.compile(r"@\s*(\w+\.)*evaluator\b")

Place = tuple[int, int]
"""A line from 1, and a column from 0."""


def with_context_types(text: str, cursor: Place) -> tuple[str, Place]:
    """The annotated text, and where the cursor is in it. The import goes last, so no line moves."""
    if "evaluat" not in text:
        return text, cursor
    contexts = filter(None, map(_context, _functions(parso.parse(text))))
    ends = sorted((each.name.end_pos for each in contexts if not each.annotation), reverse=True)
    if not ends:
        return text, cursor
    lines = text.split("\n")
    for line, column in ends:
        lines[line - 1] = lines[line - 1][:column] + _ANNOTATION + lines[line - 1][column:]
        if cursor[0] == line and cursor[1] > column:
            cursor = line, cursor[1] + len(_ANNOTATION)
    # After a bracket that is left open, jedi's parser finds its feet at `import` but not at `from`.
    lines += ["", f"import studio.runtime.evaluation as {ALIAS}", ""]
    return "\n".join(lines), cursor


def without_alias(signature: str) -> str:
    return signature.replace(_ANNOTATION, ": EvaluationContext")


def _functions(scope: Scope) -> Iterator[Function]:
    for inner in (*scope.iter_funcdefs(), *scope.iter_classdefs()):
        if isinstance(inner, Function):
            yield inner
        yield from _functions(inner)


def _context(function: Function) -> Param | None:
    """An `@evaluator` function's first parameter, or that of `evaluate(self, context)`."""
    parameters = function.get_params()
    if any(_DECORATOR.search(mark.get_code(False)) for mark in function.get_decorators()):
        return parameters[0] if parameters and not parameters[0].star_count else None
    names = [function.name.value, *(parameter.name.value for parameter in parameters)]
    return parameters[1] if names == ["evaluate", "self", "context"] else None
