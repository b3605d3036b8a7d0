"""Where a run's held answers go: the project's own file, and never a shared database."""

from pathlib import Path

from studio.playground.protocol import Request
from studio.runtime.verification.review.desk import Desk
from studio.runtime.verification.review.records import Owner


def local_desk(request: Request) -> Desk:
    # Only a run that may hold should pay for importing the database's libraries.
    from studio.runtime.durable.desks import visitors_desk
    from studio.runtime.durable.location import DEFAULT_PATH, store_at

    store = store_at(str(DEFAULT_PATH), "the Playground", Path(request.root))
    return visitors_desk(store, Owner(run_id=request.run_id))
