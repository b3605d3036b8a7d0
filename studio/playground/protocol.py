"""What Studio and its worker say to each other: one JSON object a line.

The two may be different releases, as the worker is the one in the project's environment. So a field
may be added with a default, as may a kind of event, which an older Studio skips. What an older
worker can't do raises `LEVEL`, and isn't asked of it. Any other change raises `VERSION`.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, JsonValue, TypeAdapter

from studio.runtime.tracing.records import JudgeCall

VERSION = 1
LEVEL = 6
"""1 runs a flow from its start. 2 also keeps a journal, starts from one, preloads and tries.
3 also runs a served agent, and tests judges. 4 also runs a workflow, and retries its turn.
5 also runs a dataset's cases. 6 also scores labels' copies."""

Outcome = Literal["passed", "failed", "unjudged", "not_evaluated", "errored"]
VisitStatus = Literal["running", "completed", "failed", "interrupted", "stopped"]

NAMES = frozenset(
    {
        "node",
        "visit",
        "inside",
        "source",
        "target",
        "name",
        "field",
        "file",
        "policies",
        "libraries",
    }
)
"""Fields that name a part of the project. They stay whole even if a password is spelt the same."""

VisitKey = tuple[str, int]
"""A node's path, and which of its visits in the run."""


@dataclass(frozen=True, slots=True)
class Edit:
    """A visit's input as it was shown, and as it was typed. What is the same stays untouched."""

    shown: JsonValue
    typed: JsonValue


@dataclass(frozen=True, slots=True)
class Rerun:
    journal: str
    visit: VisitKey
    edit: Edit | None = None
    kind: Literal["rerun"] = "rerun"


@dataclass(frozen=True, slots=True)
class Resume:
    journal: str
    answers: dict[str, JsonValue]
    """By the interrupt's id. A stop before or after a node takes none."""
    nodes: tuple[str, ...]
    kind: Literal["resume"] = "resume"


@dataclass(frozen=True, slots=True)
class Reply:
    """New input, on the state that an earlier turn left."""

    journal: str
    kind: Literal["reply"] = "reply"


@dataclass(frozen=True, slots=True)
class Retry:
    """The last message again, for a workflow that kept its work when it failed."""

    journal: str
    kind: Literal["retry"] = "retry"


Start = Annotated[Rerun | Resume | Reply | Retry, Field(discriminator="kind")]


@dataclass(frozen=True, slots=True)
class Turn:
    thread: str
    message_id: str


@dataclass(frozen=True, slots=True)
class Request:
    root: str
    import_roots: tuple[str, ...]
    file: str
    variable: str
    input: str | dict[str, JsonValue]
    run_id: str
    journal: str | None = None
    """The file to keep the run's states in."""
    start: Start | None = None
    turn: Turn | None = None
    """Set in a chat, whose tokens are streamed."""
    served: bool = False
    """Whether `variable` makes a server, whose agent is what is run."""

    @property
    def level(self) -> int:
        if isinstance(self.start, Retry):
            return 4
        if self.served:
            return 3
        return 2 if self.start or self.turn else 1


@dataclass(frozen=True, slots=True)
class Sample:
    """A recorded visit, and how to score it: with which of the policy's names, and the settings."""

    journal: str
    visit: VisitKey
    refs: tuple[str, ...]
    timeout_seconds: float | None
    when: Literal["always", "final"]
    input_key: str | None
    output_key: str | None


@dataclass(frozen=True, slots=True)
class Trial:
    """Score recorded visits with `draft` in place of the policy `file`. No node is run."""

    root: str
    import_roots: tuple[str, ...]
    file: str
    draft: str
    samples: tuple[Sample, ...]
    level: ClassVar[int] = 2


@dataclass(frozen=True, slots=True)
class Copy:
    """A label's copy of an answer, with the settings that its node has now."""

    node: str
    input: JsonValue
    output: JsonValue
    """The node's, or a harness's candidate."""
    refs: tuple[str, ...]
    timeout_seconds: float | None
    input_key: str | None
    output_key: str | None
    evidence: dict[str, str] | None
    """What a harness showed its judge, if that is known."""


@dataclass(frozen=True, slots=True)
class Rescore:
    """Score copies with the evaluator that gives scores of this `name`. No node is run."""

    root: str
    import_roots: tuple[str, ...]
    file: str
    name: str
    refs: tuple[str, ...]
    """The names in `file` that may be that evaluator."""
    variable: str | None
    """Set if `file` has a flow, whose harness nodes are to judge the copies."""
    copies: tuple[Copy, ...]
    level: ClassVar[int] = 6


@dataclass(frozen=True, slots=True)
class JudgeTest:
    """Try the judges of the `policy` file or, if it has none, that of the JUDGE_* variables."""

    root: str
    import_roots: tuple[str, ...]
    policy: str | None
    level: ClassVar[int] = 3


@dataclass(frozen=True, slots=True)
class Dataset:
    """Load the flow, and then follow `Begin`, `Supply` and `Stop` for as long as Studio lives.

    The worker is never told what a case expects. It asks for each thing that the case supplies.
    """

    flow: Request
    """Its input and its id are not used."""
    policy: str
    refs: tuple[str, ...]
    """The names, in the `policy` file or the flow's, whose policy ids `Ready` is to give."""
    concurrency: int = 1
    level: ClassVar[int] = 5

    @property
    def root(self) -> str:
        return self.flow.root

    @property
    def import_roots(self) -> tuple[str, ...]:
        return self.flow.import_roots


@dataclass(frozen=True, slots=True)
class Begin:
    """One run of one case, beside any others."""

    run_id: str
    input: str | dict[str, JsonValue]
    context: dict[str, JsonValue]
    replays: bool = False
    """Whether each call of a tool waits for a `Supply`, and no tool runs."""
    world: dict[str, JsonValue] | None = None
    """Makes it an episode, in which each turn's end waits for a `Supply` or a `Stop`."""
    kind: Literal["begin"] = "begin"


@dataclass(frozen=True, slots=True)
class Supply:
    run_id: str
    call: int | None
    """The call that returns `value`. Without one, it is what the user says next."""
    value: JsonValue
    kind: Literal["supply"] = "supply"


@dataclass(frozen=True, slots=True)
class Stop:
    run_id: str
    kind: Literal["stop"] = "stop"


Step = Annotated[Begin | Supply | Stop, Field(discriminator="kind")]


@dataclass(frozen=True, slots=True)
class Preload:
    """Sent to a spare worker, which imports these while it waits for its work."""

    libraries: tuple[str, ...]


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
    cause: str = ""
    """What a workflow logged, and keeps from its caller."""
    retryable: bool = False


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
    judge_calls: tuple[JudgeCall, ...] | None = None
    """Large, so a recorded run is read without them."""


@dataclass(frozen=True, slots=True)
class Hello:
    version: int
    level: int = 1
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
    text_digest: str = ""
    """That of its text, which is the same whatever its line ends are."""


@dataclass(frozen=True, slots=True)
class Imported:
    """The installed modules that importing the project brought in."""

    libraries: tuple[str, ...]
    kind: Literal["imported"] = "imported"


@dataclass(frozen=True, slots=True)
class Stale:
    """A spare worker might not do as a new one would. No node has run."""

    cause: Literal["files", "variables"]
    kind: Literal["stale"] = "stale"


@dataclass(frozen=True, slots=True)
class Visited:
    """A visit's start brings `step`, `inside` and `input`; its end, `output` or `failure`."""

    node: str
    visit: int
    status: VisitStatus
    time: float
    step: int | None = None
    """Visits in one step of one graph run in parallel."""
    inside: VisitKey | None = None
    input: JsonValue = None
    output: JsonValue = None
    failure: Failure | None = None
    kind: Literal["visited"] = "visited"
    note: str | None = None
    """Only for a workflow's step: empty at its start, and what it did at its end."""


@dataclass(frozen=True, slots=True)
class Change:
    field: str
    how: Literal["added", "replaced", "appended", "merged"]
    """`appended` gives only a list's new items, and `merged` what was written for a reducer."""
    before: JsonValue
    after: JsonValue


@dataclass(frozen=True, slots=True)
class Changed:
    """Sent when the visit's step has ended, as only then does the state change."""

    visit: VisitKey
    changes: tuple[Change, ...]
    kind: Literal["changed"] = "changed"


@dataclass(frozen=True, slots=True)
class Printed:
    visit: VisitKey
    text: str
    kind: Literal["printed"] = "printed"


@dataclass(frozen=True, slots=True)
class Streamed:
    """More of a message that a node is writing."""

    message_id: str
    node: str
    text: str
    kind: Literal["streamed"] = "streamed"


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
class Verified:
    event: JsonValue
    """A VerificationEvent, which states its own version."""
    candidate: JsonValue
    kind: Literal["verified"] = "verified"


@dataclass(frozen=True, slots=True)
class Harnessed:
    visit: VisitKey
    record: JsonValue
    """A harness's record of the visit so far, which states its own version."""
    kind: Literal["harnessed"] = "harnessed"


@dataclass(frozen=True, slots=True)
class Tried:
    sample: int
    """Its place in the trial."""
    scores: tuple[Score, ...]
    problem: str | None = None
    """Why the sample couldn't be scored."""
    kind: Literal["tried"] = "tried"


@dataclass(frozen=True, slots=True)
class Busy:
    """Where the project's code is right now."""

    place: Place | None
    kind: Literal["busy"] = "busy"


@dataclass(frozen=True, slots=True)
class Question:
    """What a run waits for. With no `id` it is a stop before or after a node, and has no value."""

    node: str
    id: str | None = None
    value: JsonValue = None
    review_id: str | None = None
    """Set if it waits for a person's review, which no answer to it can stand in for."""


@dataclass(frozen=True, slots=True)
class Said:
    role: Literal["human", "ai", "other"]
    text: str
    calls: JsonValue = None


@dataclass(frozen=True, slots=True)
class Ended:
    status: Literal["completed", "failed", "interrupted", "held", "cancelled"]
    output: JsonValue = None
    answer: str = ""
    failure: Failure | None = None
    questions: tuple[Question, ...] = ()
    said: tuple[Said, ...] = ()
    """In a chat, the messages that follow the turn's own."""
    kind: Literal["ended"] = "ended"


@dataclass(frozen=True, slots=True)
class Ready:
    """A dataset's flow is loaded."""

    policies: dict[str, tuple[str, str]]
    """The name and the policy id of each of the order's `refs`."""
    kind: Literal["ready"] = "ready"


@dataclass(frozen=True, slots=True)
class Calling:
    """A tool or a child agent is about to be called."""

    number: int
    tool: str
    parameters: dict[str, JsonValue]
    visit: VisitKey | None
    lanes: dict[str, str]
    """Two calls that differ on a key which both have were made in parallel."""
    beside: tuple[int, ...]
    """So were these, which had not returned yet."""
    kind: Literal["calling"] = "calling"


@dataclass(frozen=True, slots=True)
class Called:
    number: int
    output: JsonValue
    kind: Literal["called"] = "called"


@dataclass(frozen=True, slots=True)
class Turned:
    """A case's turn has ended."""

    ended: Ended
    data: tuple[JsonValue, ...] = ()
    """The answer's data parts."""
    state: JsonValue = None
    world: JsonValue = None
    kind: Literal["turned"] = "turned"


@dataclass(frozen=True, slots=True)
class Stopped:
    """The reply to a `Stop`, which shows that the worker's loop is free."""

    kind: Literal["stopped"] = "stopped"


@dataclass(frozen=True, slots=True)
class Strayed:
    """A tool, which didn't run, or an evaluator was called on a thread of no known case."""

    name: str
    kind: Literal["strayed"] = "strayed"


CaseEvent = (
    Visited
    | Changed
    | Printed
    | Routed
    | Scored
    | Verified
    | Harnessed
    | Calling
    | Called
    | Turned
    | Stopped
)


@dataclass(frozen=True, slots=True)
class InCase:
    run_id: str
    event: Annotated[CaseEvent, Field(discriminator="kind")]
    kind: Literal["in_case"] = "in_case"


def waiting_status(questions: Sequence[Question]) -> Literal["held", "interrupted"]:
    return "held" if all(question.review_id for question in questions) else "interrupted"


Event = (
    Hello
    | Unusable
    | Loaded
    | Imported
    | Stale
    | Visited
    | Changed
    | Printed
    | Streamed
    | Routed
    | Scored
    | Verified
    | Harnessed
    | Tried
    | Busy
    | Ended
    | Ready
    | Strayed
    | InCase
)
Order = Request | Trial | Rescore | JudgeTest | Dataset | Preload

ORDERS: TypeAdapter[Order] = TypeAdapter(Order)
STEPS: TypeAdapter[Step] = TypeAdapter(Step)
EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])


def encode(message: Order | Step | Event) -> bytes:
    # A lone surrogate is legal in a Python string, and in neither UTF-8 nor SQLite.
    return _ENCODER.encode(message).encode(errors="replace") + b"\n"


def _fields_of(message: Any) -> dict[str, object]:
    """`asdict` would copy every value first, which takes longer than encoding it."""
    return {name: getattr(message, name) for name in _field_names(message.__class__)}


@cache
def _field_names(kind: Any) -> tuple[str, ...]:
    return tuple(each.name for each in fields(kind))


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_fields_of)
