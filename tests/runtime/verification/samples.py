"""Valid documents of each contract, and the JSON Schemas in the docs."""

import copy
import json
from pathlib import Path

from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from studio.runtime.verification import verification_request

SCHEMAS = {
    path.name: json.loads(path.read_bytes())
    for path in (Path(__file__).parents[3] / "docs/schemas").glob("*.json")
}
REGISTRY = Registry().with_resources((id, Resource.from_contents(s)) for id, s in SCHEMAS.items())
MISSING = object()


def fits(kind, document):
    schema = SCHEMAS[f"verification-{kind}.v1.json"]
    return Draft202012Validator(schema, registry=REGISTRY).is_valid(document)


def request(candidate="Friday.", **arguments):
    usual = {"policy_id": "p1", "agentic_program": "support", "request": "When?"}
    usual["evidence"] = {"lookup": {"schema": "order.v1", "arrives": "Friday"}}
    return verification_request(candidate=candidate, **usual | arguments)


def changed(document, path, value):
    """A copy with another value at a path such as `evidence.0.id`."""
    holder = document = copy.deepcopy(document)
    *outer, last = (int(step) if step.isdigit() else step for step in path.split("."))
    for step in outer:
        holder = holder[step]
    if value is MISSING:
        del holder[last]
    else:
        holder[last] = value
    return document
