"""The one way that a case is written, so that a diff shows only what changed."""

import json
from collections.abc import Mapping
from typing import Any

from studio.experiments.cases.schema import case_schema


def canonical(document: Mapping[str, Any]) -> str:
    """Indented by two spaces, with the schema's keys in its order and a user's in their own."""
    return json.dumps(_ordered(dict(document), case_schema()), ensure_ascii=False, indent=2) + "\n"


def _ordered(value: Any, schema: dict[str, Any]) -> Any:
    if isinstance(value, dict) and (known := schema.get("properties")):
        own = {key: _ordered(value[key], part) for key, part in known.items() if key in value}
        return own | {key: item for key, item in value.items() if key not in known}
    if isinstance(value, list) and "items" in schema:
        return [_ordered(item, schema["items"]) for item in value]
    is_whole = schema.get("type") == "integer" or "const" in schema
    return int(value) if is_whole and isinstance(value, float) and value.is_integer() else value
