"""Cases as files, and running them."""

from studio.experiments.cases.canonical import canonical
from studio.experiments.cases.case import Selection
from studio.experiments.cases.preflight import preflight
from studio.experiments.runs.running import ActiveDatasetRun, runnable_flow
from studio.workspace.survey import survey_project


def document(id, input=None, mode="live", **fields):
    fixed = {"version": 1, "context": {"locale": "en"}, "provenance": {"source": "authored"}}
    return fixed | {"id": id, "mode": mode, "input": input or id} | fields


def case(id, input=None, mode="live", **fields):
    return {f"cases/en/{id}.json": canonical(document(id, input, mode, **fields)).encode()}


def says(*phrases):
    return {"answer": {"contains": list(phrases)}}


def step(tool, output=None, id=None, **parameters):
    recorded = {} if output is None else {"output": {"value": output, "verified_by": "contract"}}
    stated = {"tool": tool, "id": id, "parameters": parameters}
    return {name: value for name, value in stated.items() if value} | recorded


def episode(state, invariants, *replies):
    policy = {"replies": list(replies)}
    return {"initial_state": state, "user_policy": policy, "invariants": invariants}


def start(project, repetitions=1, graph=None, **options):
    survey = survey_project(project)
    flow = runnable_flow(survey, graph)
    checked = preflight(project, survey, flow, Selection(), repetitions)
    return ActiveDatasetRun.start(project, survey, flow, checked, Selection(), **options)


def by_id(run):
    assert run.status == "completed", run.failure
    return {each.case.removeprefix("en/"): each for each in run.repeats}


def outcomes(repeat):
    return {each.name.removeprefix("expected:"): each.outcome for each in repeat.checks}
