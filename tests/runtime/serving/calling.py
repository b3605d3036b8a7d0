"""Raw JSON-RPC calls to an app in either version of the protocol, and a server on loopback."""

import asyncio
import json
import socket
import threading
import time
import uuid
from contextlib import contextmanager
from contextvars import copy_context

import httpx
import uvicorn
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

METHODS_0_3 = {
    "SendMessage": "message/send",
    "SendStreamingMessage": "message/stream",
    "GetTask": "tasks/get",
    "CancelTask": "tasks/cancel",
    "SubscribeToTask": "tasks/resubscribe",
}


class Caller:
    def __init__(self, app, version="1.0", url="http://agent", headers=None):
        self.app, self.version, self.url = app, version, url
        self.headers = {"A2A-Version": version, **(headers or {})}

    async def request(self, method="POST", path="/", **options):
        transport = httpx.ASGITransport(self.app)
        async with httpx.AsyncClient(transport=transport, headers=self.headers) as http:
            return await http.request(method, self.url + path, **options)

    def body(self, method, **params):
        method = METHODS_0_3[method] if self.version == "0.3" else method
        return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}

    def message(self, text="hi", data=None, **fields):
        parts = [{"text": text}, *([] if data is None else [{"data": data}])]
        role = "user" if self.version == "0.3" else "ROLE_USER"
        return {"messageId": str(uuid.uuid4()), "role": role, "parts": parts, **fields}

    async def rpc(self, method, **params):
        """The result or the error of the reply, or a list of those of a stream's events."""
        response = await self.request(json=self.body(method, **params))
        if "event-stream" not in response.headers["content-type"]:
            return _outcome(response.json())
        lines = [line for line in response.text.split("\r\n") if line.startswith("data:")]
        return [_outcome(json.loads(line.removeprefix("data:"))) for line in lines]

    async def send(self, text="hi", data=None, *, wait=True, **fields):
        options = {} if wait else {"configuration": {"returnImmediately": True}}
        reply = await self.rpc("SendMessage", message=self.message(text, data, **fields), **options)
        return reply.get("task", reply)

    async def stream(self, text="hi", **fields):
        return await self.rpc("SendStreamingMessage", message=self.message(text, **fields))

    async def get(self, task):
        return await self.rpc("GetTask", id=task["id"])


def _outcome(reply):
    return reply["result"] if "result" in reply else reply["error"]


def state(task):
    return task["status"]["state"].removeprefix("TASK_STATE_").lower().replace("-", "_")


def parts(task):
    (artifact,) = task["artifacts"]
    return artifact["parts"]


def text(task):
    return parts(task)[0]["text"]


def remark(task):
    message = task["status"]["message"]
    return message["parts"][0]["text"], message.get("metadata", {}).get("errorCode")


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)


@contextmanager
def on_loopback(app):
    """The app's URL. It is served on another thread and event loop, with its lifespan."""
    server = uvicorn.Server(uvicorn.Config(app, ws="none", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=copy_context().run, args=[server.run, [listener]])
        thread.start()
        try:
            while not server.started:
                assert thread.is_alive()
                time.sleep(0.005)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def counting_flow():
    def count(chat):
        if chat["messages"][-1].content == "ask":
            interrupt("Sure?")
        return {"messages": [("ai", str(len(chat["messages"])))]}

    return StateGraph(MessagesState).add_node(count).add_edge(START, "count").compile()
