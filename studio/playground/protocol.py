"""What Studio and its worker say to each other: one JSON object a line.

The two may be different releases, as the worker is the one in the project's environment. So a field
may be added with a default, and any other change raises `VERSION`.
"""

import json
from dataclasses import asdict, dataclass
from typing import Annotated, Literal

from pydantic import Field, JsonValue, TypeAdapter

VERSION = 1

Outcome = Literal["passed", "failed", "unjudged", "not_evaluated", "errored"]
VisitStatus = Literal["running", "completed", "failed", "interrupted", "stopped"]


@dataclass(frozen=True, slots=True)
class Request:
    root: str
    import_roots: tuple[str, ...]
    file: str
    variable: str
    input: str | dict[str, JsonValue]
    run_id: str


@dataclass(frozen=True, slots=True)
class Place:
    """A line of one of the project's files."""

    file: str
    line: int


@dataclass(frozen=True, slots=True)
class Failure:
    code: str
    message: str
    place: Place | None = None
    traceback: str = ""


@dataclass(frozen=True, slots=True)
class Score:
    name: str
    policy_id: str
    node: str
    visit: int
    position: int
    """Its place in the node's list of evaluators."""
    outcome: Outcome
    duration_seconds: float
    score: float | None = None
    pass_status: bool | None = None
    threshold: float | None = None
    version: str | None = None
    definition_digest: str | None = None
    reason: str | None = None
    details: JsonValue = None
    error_code: str | None = None
    failure: Failure | None = None


@dataclass(frozen=True, slots=True)
class Hello:
    version: int
    kind: Literal["hello"] = "hello"


@dataclass(frozen=True, slots=True)
class Unusable:
    """The interpreter can't import the worker."""

    python_version: tuple[int, int]
    error: str
    kind: Literal["unusable"] = "unusable"


@dataclass(frozen=True, slots=True)
class Loaded:
    """A project module was compiled from the bytes with this SHA-256."""

    file: str
    digest: str
    kind: Literal["loaded"] = "loaded"


@dataclass(frozen=True, slots=True)
class Visited:
    node: str
    visit: int
    status: VisitStatus
    time: float
    kind: Literal["visited"] = "visited"


@dataclass(frozen=True, slots=True)
class Routed:
    source: str
    target: str
    kind: Literal["routed"] = "routed"


@dataclass(frozen=True, slots=True)
class Scored:
    score: Score
    kind: Literal["scored"] = "scored"


@dataclass(frozen=True, slots=True)
class Busy:
    """Where the project's code is right now."""

    place: Place | None
    kind: Literal["busy"] = "busy"


@dataclass(frozen=True, slots=True)
class Ended:
    status: Literal["completed", "failed", "interrupted", "held", "cancelled"]
    output: JsonValue = None
    answer: str = ""
    failure: Failure | None = None
    kind: Literal["ended"] = "ended"


Event = Hello | Unusable | Loaded | Visited | Routed | Scored | Busy | Ended

REQUESTS = TypeAdapter(Request)
EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])


def encode(message: Request | Event) -> bytes:
    # A lone surrogate is legal in a Python string, and in neither UTF-8 nor SQLite.
    return json.dumps(asdict(message), ensure_ascii=False).encode(errors="replace") + b"\n"
