"""What a served app keeps across a restart: tasks, checkpoints, reviews and undelivered scores."""

from studio.runtime.durable.errors import StoreError

__all__ = ["StoreError"]
