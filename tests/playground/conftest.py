import pytest

from studio.playground.launch import prepare_launch
from studio.playground.records.runs import read_run
from studio.playground.running import ActiveRun
from studio.workspace.survey import survey_project


@pytest.fixture
def start():
    """`how` is one of the functions of `starts`, followed by its own arguments."""
    started = []

    def start(project, typed="Hi", *how, python=None, spare=None, flow="graph"):
        survey = survey_project(project)
        flow = survey.find(flow) or survey.flow()
        launch = prepare_launch(project, survey.settings, flow, typed, python)
        launch = how[0](project, launch, *how[1:]) if how else launch
        started.append(ActiveRun(project, launch, spare=spare))
        return started[-1]

    yield start
    for active in started:
        active.cancel()
        active.wait()


@pytest.fixture
def run(start):
    def run(project, *arguments, **options):
        active = start(project, *arguments, **options)
        active.wait()
        return read_run(project, active.id)

    return run
