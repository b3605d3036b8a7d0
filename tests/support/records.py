"""Runs written straight to a project's database, where running a flow would only be slower."""

import secrets
import time

from studio.playground.records.runs import read_run
from studio.playground.records.visits import read_visit
from studio.store.tables import RunRow, ScoreRow, VisitRow


def score(value, name="short", node="answer", threshold=0.8, **fields):
    """`value` is a number, or the outcome of a sample without one."""
    if isinstance(value, str):
        outcome, value = value, None
    else:
        outcome = "unjudged" if threshold is None else "passed" if value >= threshold else "failed"
    known = {"name": name, "node": node, "threshold": threshold, "score": value, "outcome": outcome}
    return {"policy_id": "p1", "visit": 1, "position": 0, "duration_seconds": 0.25} | known | fields


def visit(node, number=1, status="completed", **fields):
    return {"node": node, "visit": number, "status": status} | fields


def record(project, typed="Hi", *scores, visits=None, **fields):
    """Without `visits`, the run visits the nodes of its scores. Returns its id."""
    now = fields.setdefault("started_at", time.time())
    usual = {"id": f"r{secrets.token_hex(6)}", "graph": "graph", "status": "completed"}
    run = RunRow(**usual | fields, input=typed, ended_at=now + 0.5)
    if visits is None:
        visits = [visit(*key) for key in dict.fromkeys((s["node"], s["visit"]) for s in scores)]
    with project.database.session() as session:
        session.add(run)
        session.flush()
        times = {"started_at": now, "ended_at": now}
        session.add_all(VisitRow(run=run.number, **times | each) for each in visits)
        session.add_all(
            ScoreRow(**{"run": run.number, "graph": run.graph, "recorded_at": now} | each)
            for each in scores
        )
    return run.id


def read_changes(project, run_id):
    visits = read_run(project, run_id).visits
    return {each.key: read_visit(project, run_id, each.key).changes for each in visits}
