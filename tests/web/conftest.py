import pytest

from studio.web.app import create_app
from studio.web.workbench import Workbench
from tests.support.browsing import serving


@pytest.fixture
def app(project):
    return create_app(Workbench(project), "the-token")


@pytest.fixture
def stranger(app):
    """A client with no credentials, of a real server on loopback."""
    with serving(app) as client:
        yield client


@pytest.fixture
def client(stranger):
    stranger.headers["Authorization"] = "Bearer the-token"
    return stranger
