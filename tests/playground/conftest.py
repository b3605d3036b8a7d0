import pytest

from studio.playground.launch import prepare_launch
from studio.playground.running import ActiveRun
from studio.playground.runs import read_run
from studio.workspace.survey import survey_project


@pytest.fixture
def start():
    started = []

    def start(project, typed="Hi", python=None):
        survey = survey_project(project)
        launch = prepare_launch(project, survey.settings, survey.flow(), typed, python)
        started.append(ActiveRun(project, launch))
        return started[-1]

    yield start
    for active in started:
        active.cancel()
        active.wait()


@pytest.fixture
def run(start):
    def run(project, typed="Hi", python=None):
        active = start(project, typed, python)
        active.wait()
        return read_run(project, active.id)

    return run
