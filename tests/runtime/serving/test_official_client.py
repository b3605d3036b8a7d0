"""The SDK's own client drives a served flow over loopback."""

import uuid
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, TypedDict

import httpx
from a2a import types as a2a
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory
from google.protobuf.json_format import MessageToDict, ParseDict
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langgraph.graph import START, StateGraph, add_messages
from langgraph.types import interrupt

from studio.runtime import create_server
from studio.runtime.tracing import ObservationRef
from tests.runtime.serving.calling import on_loopback


class Currency(Enum):
    WON = "won"


@dataclass
class Quote:
    amount: int
    currency: Currency


class Refund(TypedDict):
    messages: Annotated[list, add_messages]
    items: int
    quote: Quote | None
    secret: str
    output_data: list[dict]


def refund_flow(runs):
    def quote(state):
        runs.append("quote")
        return {"quote": Quote(state["items"] * 5, Currency.WON), "secret": "hunter2"}

    def pay(state):
        reply = interrupt("Refund it?")
        runs.append("pay")
        sentence = f"{reply}: {state['quote'].amount} {state['quote'].currency.value} refunded"
        message = GenericFakeChatModel(messages=iter([sentence])).invoke("")
        return {"messages": [message], "output_data": [{"turns": len(state["messages"])}]}

    return StateGraph(Refund).add_sequence([quote, pay]).add_edge(START, "quote").compile()


async def connect(http, url, version, streaming):
    card = await A2ACardResolver(http, url).get_agent_card()
    (chosen,) = [each for each in card.supported_interfaces if each.protocol_version == version]
    only = a2a.AgentCard(supported_interfaces=[chosen], capabilities=card.capabilities)
    return ClientFactory(ClientConfig(httpx_client=http, streaming=streaming)).create(only)


async def say(client, *parts, **fields):
    message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": parts, **fields}
    request = ParseDict({"message": message}, a2a.SendMessageRequest())
    return [event async for event in client.send_message(request)]


async def test_a_flow_asks_survives_a_restart_streams_and_is_scored_once(version, recorder, spy):
    runs, methods = [], []

    async def start():
        card = a2a.AgentCard(name="refunds")
        agent = refund_flow(runs)
        return await create_server(card=card, agent=agent, evaluators=[spy], token="sesame")

    async def note(request):
        methods.append(request.headers.get("A2A-Version"))

    headers = {"Authorization": "Bearer sesame"}
    async with httpx.AsyncClient(headers=headers, event_hooks={"request": [note]}) as http:
        with on_loopback(await start()) as url:
            client = await connect(http, url, version, streaming=False)
            (reply,) = await say(client, {"text": "My order"}, {"data": {"items": 3}})
        asked = reply.task
        assert asked.status.state == a2a.TaskState.TASK_STATE_INPUT_REQUIRED
        assert asked.status.message.parts[0].text == "Refund it?"
        assert recorder.scores == []

        with on_loopback(await start()) as url:
            client = await connect(http, url, version, streaming=True)
            events = await say(client, {"text": "Yes"}, taskId=asked.id)
            task = await client.get_task(a2a.GetTaskRequest(id=asked.id))
            again = await say(client, {"text": "Another"}, contextId=asked.context_id)
            last = await say(client, {"text": "Yes"}, contextId=asked.context_id)

    assert methods[-1] == version
    *drafts, whole = [each.artifact_update for each in events if each.HasField("artifact_update")]
    assert "".join(each.artifact.parts[0].text for each in drafts) == "Yes: 15 won refunded"
    assert [each.append for each in drafts] == [False] + [True] * (len(drafts) - 1)
    assert (whole.append, whole.last_chunk) == (False, True)
    assert events[-1].status_update.status.state == a2a.TaskState.TASK_STATE_COMPLETED
    assert list(task.artifacts) == [whole.artifact]
    assert MessageToDict(whole.artifact)["parts"] == [
        {"text": "Yes: 15 won refunded"},
        {"data": {"turns": 1}},
    ]
    assert "hunter2" not in str([asked, events, task])

    assert again[0].task.id == last[0].task.id != asked.id
    assert last[-2].artifact_update.artifact.parts[1].data.struct_value["turns"] == 3
    assert runs == ["quote", "pay"] * 2
    assert [each.input_text for each in spy.seen] == ["My order\nYes", "Another\nYes"]
    assert spy.seen[0].output["quote"] == Quote(15, Currency.WON)
    assert len(recorder.scores) == 2
    assert recorder.scores[0].target == ObservationRef(task.metadata["traceId"])
