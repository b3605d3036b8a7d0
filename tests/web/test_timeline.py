from types import SimpleNamespace

from studio.playground.records.runs import Visit
from studio.web.display.timeline import timeline


def visit(node, number=1, *, at, step, inside=None, status="completed"):
    return Visit(node, number, status, 1.0, (), at, step, inside, None)


def names(steps):
    return [
        [(stop.name, names(stop.steps)) if stop.steps else stop.name for stop in s] for s in steps
    ]


def test_a_step_holds_parallel_visits_but_not_retries_and_a_subgraph_holds_its_own():
    visits = [
        visit("flaky", at=0, step=1, status="failed"),
        visit("flaky", 2, at=1, step=1),
        visit("sub", at=2, step=2),
        visit("sub/x", at=2, step=1, inside=("sub", 1)),
        visit("beside", at=2, step=2),
        visit("sub/y", at=3, step=2, inside=("sub", 1)),
    ]
    assert names(timeline(SimpleNamespace(visits=visits), None).steps) == [
        ["flaky"],
        ["flaky"],
        [("sub", [["x"], ["y"]]), "beside"],
    ]


def test_every_visit_of_a_long_run_can_be_reached():
    run = SimpleNamespace(visits=[visit("a", n, at=n, step=n) for n in range(1, 702)])
    seen, shown = [], timeline(run, None)
    while True:
        seen[:0] = [stop.visit for (stop,) in shown.steps]
        if shown.earlier is None:
            break
        shown = timeline(run, shown.earlier.key)
    assert seen == run.visits
    assert shown.later.visit == 102
