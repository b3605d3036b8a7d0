import socket
import threading

import httpx
import pytest
import uvicorn

from studio.web.app import create_app
from studio.web.workbench import Workbench
from tests.support.waiting import eventually


@pytest.fixture
def app(project):
    return create_app(Workbench(project), "the-token")


@pytest.fixture
def stranger(app):
    """A client with no credentials, of a real server on loopback."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        eventually(lambda: server.started)
        with httpx.Client(base_url=address, trust_env=False, timeout=30) as client:
            yield client
        server.should_exit = True
        thread.join()


@pytest.fixture
def client(stranger):
    stranger.headers["Authorization"] = "Bearer the-token"
    return stranger
