"""The tables. Times are seconds since the epoch. Any change here needs a migration."""

from typing import Any

from pydantic import JsonValue
from sqlalchemy import JSON, Index, MetaData
from sqlalchemy.orm import defer
from sqlmodel import Field, SQLModel, col


class Table(SQLModel):
    # Our own metadata, so that our tables never mix with those of an app that uses SQLModel.
    metadata = MetaData()


class FileVersion(Table, table=True):
    """A file's exact bytes at one time. The version that Studio wrote last is not yet replaced."""

    __tablename__ = "file_version"

    id: int = Field(default=None, primary_key=True)
    path: str = Field(index=True)
    checksum: str
    content: bytes
    recorded_at: float
    replaced_at: float | None = None
    replaced_by: str | None = None
    """What replaced it, in words for a person. Code reads the next two instead."""
    change_kind: str | None = None
    wired_node: str | None = None


class RunRow(Table, table=True):
    __tablename__ = "run"
    __table_args__ = (
        Index("ix_run_graph_number", "graph", "number"),
        Index("ix_run_dataset_run_graph", "dataset_run", "graph"),
    )

    number: int = Field(default=None, primary_key=True)
    id: str = Field(unique=True)
    graph: str
    status: str = Field(index=True)
    input: str
    started_at: float
    ended_at: float | None = None
    """Like its visits' times, this leaves out the time that the run waited for a person."""
    answer: str = ""
    output: JsonValue = Field(default=None, sa_type=JSON)
    failure: JsonValue = Field(default=None, sa_type=JSON)
    position: JsonValue = Field(default=None, sa_type=JSON)
    digests: dict[str, str] = Field(default_factory=dict, sa_type=JSON)
    routes: list[list[str]] = Field(default_factory=list, sa_type=JSON)
    log: str = ""
    thread: str | None = Field(default=None, index=True)
    previous: str | None = Field(default=None, index=True)
    """The id of the chat turn before this one. Like `rerun_of`, that run may have been deleted."""
    rerun_of: str | None = None
    edited: bool = False
    rerun_from: JsonValue = Field(default=None, sa_type=JSON)
    questions: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    answers: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    said: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    dataset_run: str | None = Field(default=None, index=True)
    """The id of the dataset run that it is a repeat of."""


IN_PLAYGROUND = col(RunRow.dataset_run).is_(None)
"""The runs that lists and summaries cover. A dataset run's would crowd out all others."""


class RunTallyRow(Table, table=True):
    """How many Playground runs a flow has, if any. Triggers keep it true."""

    __tablename__ = "run_tally"

    graph: str = Field(primary_key=True)
    size: int


class DatasetRunRow(Table, table=True):
    __tablename__ = "dataset_run"

    number: int = Field(default=None, primary_key=True)
    id: str = Field(unique=True)
    name: str = Field(index=True)
    graph: str
    status: str
    started_at: float
    ended_at: float | None = None
    failure: str = ""
    seen: str
    """Its code and policies. This and `plan` are JSON texts that state their own versions."""
    plan: str


class RepeatRow(Table, table=True):
    """The result of one run of one case. It outlives that run's own record."""

    __tablename__ = "repeat"

    dataset_run: str = Field(foreign_key="dataset_run.id", ondelete="CASCADE", primary_key=True)
    case: str = Field(primary_key=True)
    repetition: int = Field(primary_key=True)
    result: str
    """As JSON text."""


class VisitRow(Table, table=True):
    __tablename__ = "visit"

    id: int = Field(default=None, primary_key=True)
    run: int = Field(foreign_key="run.number", ondelete="CASCADE", index=True)
    node: str
    visit: int
    status: str
    started_at: float
    ended_at: float | None = None
    step: int | None = None
    inside: JsonValue = Field(default=None, sa_type=JSON)
    failure: JsonValue = Field(default=None, sa_type=JSON)
    # The large ones come last, where SQLite needn't read past them.
    prints: str = ""
    changes: JsonValue = Field(default=None, sa_type=JSON)
    output: JsonValue = Field(default=None, sa_type=JSON)
    input: JsonValue = Field(default=None, sa_type=JSON)
    note: str | None = None
    """What it did, if it is a step of a workflow."""
    harness: JsonValue = Field(default=None, sa_type=JSON, nullable=True)
    """A harness node's record, which states its own version."""


class ScoreRow(Table, table=True):
    __tablename__ = "score"
    __table_args__ = (Index("ix_score_place", "graph", "node", "name", "id"),)

    id: int = Field(default=None, primary_key=True)
    run: int = Field(foreign_key="run.number", ondelete="CASCADE", index=True)
    graph: str
    node: str
    visit: int
    position: int
    name: str
    policy_id: str
    definition_digest: str | None = None
    version: str | None = None
    threshold: float | None = None
    score: float | None = None
    pass_status: bool | None = None
    outcome: str
    error_code: str | None = None
    failure: JsonValue = Field(default=None, sa_type=JSON)
    reason: str | None = None
    details: JsonValue = Field(default=None, sa_type=JSON)
    duration_seconds: float
    recorded_at: float
    judge_calls: JsonValue = Field(default=None, sa_type=JSON, nullable=True)
    """Prompts and raw replies. They are large and stay local: no list or export reads them."""


class ScoreTallyRow(Table, table=True):
    """How many scores of one name a node has, if any. Triggers keep it true."""

    __tablename__ = "score_tally"

    graph: str = Field(primary_key=True)
    node: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    size: int


class ImportRow(Table, table=True):
    """One reading of a production trace file, and the scores and events that were new in it."""

    __tablename__ = "file_import"
    # An id that was listed once must never come to name another import.
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True)
    file: str
    imported_at: float
    scores: int = 0
    first_at: float | None = None
    last_at: float | None = None
    events: int = 0


class ImportedScoreRow(Table, table=True):
    """An evaluator's result in production or, with a `data_type`, what `record_score()` gave."""

    __tablename__ = "imported_score"
    __table_args__ = (
        Index("ix_imported_score_record", "trace_id", "record_id", unique=True),
        Index("ix_imported_score_name", "data_type", "name", "recorded_at"),
        Index("ix_imported_score_trend", "name", "policy_id", "recorded_at"),
    )

    id: int = Field(default=None, primary_key=True)
    origin: int = Field(foreign_key="file_import.id", ondelete="CASCADE", index=True)
    trace_id: str
    record_id: str
    observation_id: str
    """What was scored. It is empty for a whole trace."""
    recorded_at: float
    node: str
    name: str
    policy_id: str | None = None
    definition_digest: str | None = None
    version: str | None = None
    threshold: float | None = None
    score: float | None = None
    pass_status: bool | None = None
    outcome: str | None = None
    error_code: str | None = None
    duration_seconds: float | None = None
    data_type: str | None = None
    value: str | None = None
    """As JSON text. In a JSON column, SQLite would turn the text of a number into a number."""
    reason: str | None = None
    details: JsonValue = Field(default=None, sa_type=JSON)


class ImportedTallyRow(Table, table=True):
    """Some like scores of one import. A trigger counts them anew when its `scores` is set."""

    __tablename__ = "imported_tally"
    __table_args__ = (Index("ix_imported_tally_name", "data_type", "name"),)

    id: int = Field(default=None, primary_key=True)
    origin: int = Field(foreign_key="file_import.id", ondelete="CASCADE", index=True)
    data_type: str | None = None
    name: str
    policy_id: str | None = None
    outcome: str | None = None
    value: str | None = None
    """Only of booleans and categories."""
    samples: int
    numbers: int
    """How many of the samples have a number."""
    total: float | None = None
    """Of those numbers."""


class ImportedContentRow(Table, table=True):
    """The input and output of something that an imported score is about."""

    __tablename__ = "imported_content"

    trace_id: str = Field(primary_key=True)
    observation_id: str = Field(primary_key=True)
    input: JsonValue = Field(default=None, sa_type=JSON)
    output: JsonValue = Field(default=None, sa_type=JSON)


class VerificationRow(Table, table=True):
    """One call to a workflow's evaluator: in a `run`, or in production, from an `origin`."""

    __tablename__ = "verification"
    __table_args__ = (
        Index("ix_verification_event", "source", "event_id", unique=True),
        Index("ix_verification_turn", "turn_id", "source", "attempt"),
        Index("ix_verification_latency", "source", "policy_id", "latency_seconds"),
        Index(
            "ix_verification_tally", "source", "policy_id", "mode", "outcome", "reason", "is_last"
        ),
        Index("ix_verification_time", "source", "policy_id", "is_last", "recorded_at", "outcome"),
    )

    id: int = Field(default=None, primary_key=True)
    run: int | None = Field(default=None, foreign_key="run.number", ondelete="CASCADE", index=True)
    origin: int | None = Field(
        default=None, foreign_key="file_import.id", ondelete="CASCADE", index=True
    )
    source: str
    event_id: str
    turn_id: str
    policy_id: str
    mode: str
    outcome: str
    reason: str
    attempt: int
    is_last: bool = True
    """Of its turn's rows. Triggers keep it true as rows are inserted and deleted."""
    latency_seconds: float
    recorded_at: float
    trace_id: str | None = None
    event: str
    """A VerificationEvent, as JSON text that can be exported as it is."""
    candidate: str | None = None
    """The whole candidate as JSON, which only the Playground has."""


class LabelRow(Table, table=True):
    """A person's word on one score or verdict. It has no foreign key, as it outlives its run."""

    __tablename__ = "label"
    __table_args__ = (Index("ix_label_policy", "policy_id", "labelled_at"),)

    id: str = Field(primary_key=True)
    """A digest of the policy id and of which score this is."""
    policy_id: str
    is_right: bool
    labelled_at: float
    labelled_by: str
    chosen: str
    draw: int | None = None
    outcome: str
    """This and the next four repeat parts of `judged`, for counting."""
    score: float | None = None
    threshold: float | None = None
    route: str | None = None
    run_id: str | None = Field(default=None, index=True)
    comment: str = ""
    judged: JsonValue = Field(default=None, sa_type=JSON)
    """A copy of what was judged, which states its own version."""


class RescoredRow(Table, table=True):
    """What a later policy made of a label's copy."""

    __tablename__ = "rescored"

    label_id: str = Field(primary_key=True, foreign_key="label.id", ondelete="CASCADE")
    result: JsonValue = Field(default=None, sa_type=JSON)
    """It states its own version."""


class RatingRow(Table, table=True):
    """A person's word on a turn's revised answer. Like a label, it outlives its run."""

    __tablename__ = "rating"

    source: str = Field(primary_key=True)
    turn_id: str = Field(primary_key=True)
    policy_id: str
    says: str
    rated_at: float
    rated_by: str
    comment: str = ""
    revision: JsonValue = Field(default=None, sa_type=JSON)
    """A copy of the two answers, which states its own version."""


DRAW = "({id} * 1103515245 % 2147483647) * (({id} * 69069 + 362437) % 2147483647) % 2147483647"
"""A row's place in a fixed random order, as SQL. It is quadratic, so that no period shows.

The three tables of scores and verdicts have an index on it, which only this very expression can
use. SQLAlchemy can't compare such indexes, so the migration alone declares them.
"""

WITHOUT_JUDGE_CALLS = defer(ScoreRow.judge_calls)  # type: ignore[arg-type]
"""An option for every query of whole score rows that doesn't show what a judge was sent."""
