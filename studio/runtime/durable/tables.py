"""The store's tables. Times are microseconds since 1970."""

import time

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

VERSION = 2
"""Of these tables, and of the documents in them."""

metadata = MetaData()

version = Table("durable_version", metadata, Column("version", Integer, nullable=False))

tasks = Table(
    "tasks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("agent", Text, nullable=False),
    Column("context_id", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("worker", Text, index=True),
    Column("holds", Text, unique=True),
    Column("updated_at", BigInteger, nullable=False),
    Column("document", Text, nullable=False),
    Index("tasks_by_time", "agent", "updated_at", "id"),
    Index("tasks_by_context", "agent", "context_id"),
)

receipts = Table(
    "receipts",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("message_id", Text, primary_key=True),
    Column("task_id", Text, nullable=False, index=True),
    Column("digest", Text, nullable=False),
)

outbox = Table(
    "outbox",
    metadata,
    Column("task_id", Text, primary_key=True),
    Column("agent", Text, nullable=False),
    Column("worker", Text, nullable=False, index=True),
    Column("trace_id", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("subject", LargeBinary),
    Column("records", Text),
)

reviews = Table(
    "reviews",
    metadata,
    Column("id", Text, primary_key=True),
    Column("agent", Text, nullable=False),
    Column("task_id", Text, index=True),
    Column("run_id", Text, index=True),
    Column("thread_id", Text),
    Column("status", Text, nullable=False),
    # 1 until its app has acted on the decision, or can no longer.
    Column("is_open", Integer, nullable=False),
    Column("held_at", BigInteger, nullable=False),
    Column("decided_at", BigInteger),
    Column("taken_at", BigInteger),
    Column("decision", Text),
    Column("document", Text, nullable=False),
    Column("kept", LargeBinary),
    Index("reviews_by_time", "status", "held_at"),
    Index("reviews_to_act_on", "is_open", "agent"),
)


def create(connection: Connection) -> None:
    metadata.create_all(connection, checkfirst=False)
    connection.execute(version.insert().values(version=VERSION))


def migrate(connection: Connection, previous: int) -> None:
    """In the caller's transaction."""
    if previous < 2:
        reviews.create(connection)
    connection.execute(version.update().values(version=VERSION))


def now() -> int:
    return time.time_ns() // 1000
