import pytest

from studio.runtime.verification.review.desk import using_desk
from tests.runtime.orchestrator.desk import Desk, Tray
from tests.runtime.orchestrator.gated import GatedDesk


@pytest.fixture(autouse=True)
def project_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
def tray():
    tray = Tray()
    with using_desk(lambda: tray):
        yield tray


@pytest.fixture
def gated(monkeypatch, tray):
    desk = GatedDesk()
    monkeypatch.setattr("studio.runtime.evaluation.judging.judge.complete", desk.complete)
    return desk
