"""Which model each judged evaluator of the policy file is given, as far as its source says."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass

from graph_ir.model import Catalog
from graph_ir.sources import Sources
from graph_ir.static.machine import Machine
from graph_ir.static.values import ANY, MISSING, Arguments, Native, Table, Value, made_by

_FIELDS = ("model", "base_url", "id")


@dataclass(frozen=True, slots=True)
class StatedJudge:
    """What an `LLMConfig` is given. The variables of `prefix` fill in the rest."""

    model: str | None = None
    base_url: str | None = None
    id: str | None = None
    prefix: str = "JUDGE"


def read_judges(
    sources: Sources, catalog: Catalog, variables: Mapping[str, str]
) -> dict[str, StatedJudge | None]:
    """By reference, with `None` where only a run would tell. `variables` is the environment."""
    judged = [entry for entry in catalog.evaluators if entry.uses_judge]
    if not judged:
        return {}

    def override(given: Arguments) -> Value:
        name = given.get(0, "name")
        if not isinstance(name, str):
            return ANY
        return variables.get(name, "").strip() or given.get(1, "default")

    def getenv(given: Arguments) -> Value:
        name, default = given.get(0, "key"), given.get(1, "default")
        fallback = None if default is MISSING else default
        return variables.get(name, fallback) if isinstance(name, str) else ANY

    library: dict[str, Value] = {
        "studio.resolve_env_override": Native(override),
        "os.getenv": Native(getenv),
        "os.environ": Table(dict(variables.items())),
    }
    machine = Machine(sources, library, topics=("LLMConfig",))
    with machine.within_limits(catalog.file):
        module = machine.modules.load(catalog.file)
        found: dict[str, StatedJudge | None] = {}
        for entry in judged:
            given = _argument(module.source.tree, entry.location.line)
            is_built_in = entry.kind in ("RubricEvaluator", "GroundednessEvaluator")
            if given is None:
                found[entry.ref] = StatedJudge() if is_built_in else None
            else:
                found[entry.ref] = _stated(machine.evaluate(given, module))
        return found


def _argument(tree: ast.AST, line: int) -> ast.expr | None:
    """The declaration's `judge_llm=`, or else a `**` that may hold it."""
    for statement in ast.walk(tree):
        if isinstance(
            statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.Assign | ast.AnnAssign
        ):
            heads = getattr(statement, "decorator_list", None) or [statement]
            if heads[0].lineno <= line <= statement.lineno:
                passed = {
                    each.arg: each.value
                    for head in heads
                    for each in reversed(list(ast.walk(head)))
                    if isinstance(each, ast.keyword)
                }
                return passed.get("judge_llm") or passed.get("llm") or passed.get(None)
    return None


def _stated(config: Value) -> StatedJudge | None:
    if config is None:
        return StatedJudge()
    given = made_by(config, "studio.LLMConfig", "studio.from_env")
    if given is None or given.open:
        return None
    values = {name: given.get(None, name) for name in _FIELDS}
    values["prefix"] = given.get(0, "prefix", "env_prefix")
    known = {name: value for name, value in values.items() if value not in (None, MISSING, "")}
    texts = {name: value for name, value in known.items() if isinstance(value, str)}
    return StatedJudge(**texts) if len(texts) == len(known) else None
