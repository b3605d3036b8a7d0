import pytest

from tests.runtime.orchestrator.desk import Desk


@pytest.fixture(autouse=True)
def project_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def desk():
    return Desk()
