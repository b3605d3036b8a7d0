import pytest

from tests.support.commands import run_studio


@pytest.fixture(scope="session")
def studio():
    return run_studio
