import asyncio

import pytest

from studio.runtime import create_server
from studio.runtime.serving import agent_card
from studio.runtime.serving.sdk import require_sdk
from tests.runtime.serving.calling import Caller

# Before any test imports the SDK's client, which would warn about its own tracing.
require_sdk()


@pytest.fixture(autouse=True)
def project_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def serve():
    """Make an app, and return its caller. All of a test's apps share one store."""

    async def make(agent, version="1.0", **options):
        options = {"card": agent_card("helper"), **options}
        return Caller(await create_server(agent=agent, **options), version)

    return make


@pytest.fixture(params=["1.0", "0.3"])
def version(request):
    return request.param


class Gate:
    """An agent that waits to be let through."""

    def __init__(self):
        self.requests = []
        self.entered, self.opened = asyncio.Event(), asyncio.Event()

    async def stream(self, request):
        self.requests.append(request)
        yield "half"
        self.entered.set()
        await self.opened.wait()
        yield " and half"


@pytest.fixture
def gate():
    return Gate()
