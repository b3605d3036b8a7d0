"""The one definition of a case, compiled."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from studio.workspace.errors import Refused

SCHEMA_FILE = Path(__file__).with_name("case.v1.schema.json")


class BadSchema(Refused):
    code = "bad_schema"


@cache
def case_schema() -> dict[str, Any]:
    """With each `$ref` replaced by what it names. Raise `BadSchema` if it doesn't compile."""
    from jsonschema import Draft202012Validator, SchemaError

    try:
        written = json.loads(SCHEMA_FILE.read_bytes())
        Draft202012Validator.check_schema(written)
        schema: dict[str, Any] = _inlined(written, written["$defs"])
    except (OSError, ValueError, LookupError, RecursionError, SchemaError) as error:
        cause = getattr(error, "message", None) or f"{type(error).__name__}: {error}"
        raise BadSchema(
            f"The schema of a case, {SCHEMA_FILE.name}, doesn't compile ({cause}). "
            "Install Flow Eval Studio again."
        ) from None
    return schema


@cache
def validator(definition: str = "") -> Any:
    """Of a case, or of one of the schema's definitions."""
    from jsonschema import Draft202012Validator

    return Draft202012Validator(case_schema()["$defs"][definition] if definition else case_schema())


def _inlined(part: Any, definitions: dict[str, Any]) -> Any:
    if isinstance(part, list):
        return [_inlined(each, definitions) for each in part]
    if not isinstance(part, dict):
        return part
    own = {key: _inlined(value, definitions) for key, value in part.items() if key != "$ref"}
    if "$ref" not in part:
        return own
    return _inlined(definitions[part["$ref"].removeprefix("#/$defs/")], definitions) | own
