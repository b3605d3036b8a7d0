"""Dataset runs written straight to a database, where running them would only be slower."""

from sqlalchemy import insert

from studio.experiments.runs.terms import PLANS, REPEATS, SEEN, Plan, Seen
from studio.store.tables import DatasetRunRow, RepeatRow


def store(project, run):
    """Returns its id."""
    terms = {"population": run.population, "selection": run.selection, "cases": dict(run.cases)}
    policies = {name: {"answer": list(ids)} for name, ids in run.policies.items()}
    plain = ("id", "name", "graph", "status", "started_at", "ended_at", "failure")
    row = DatasetRunRow(
        **{name: getattr(run, name) for name in plain},
        plan=PLANS.dump_json(Plan(**terms, concurrency=1, timeout_seconds=60)).decode(),
        seen=SEEN.dump_json(Seen(code=dict(run.code), policies=policies)).decode(),
    )
    repeats = [
        {"dataset_run": run.id, "case": it.case, "repetition": it.repetition}
        | {"result": REPEATS.dump_json(it).decode()}
        for it in run.repeats
    ]
    with project.database.session() as session:
        session.add(row)
        session.flush()
        if repeats:
            session.connection().execute(insert(RepeatRow), repeats)
    return run.id
