import json

import pytest

from studio.runtime import AgentAdapter, VerificationEvaluatorAdapter, create_server
from studio.runtime.evaluation import RuntimeOutput
from studio.runtime.serving import AgentRequest, InputRequired, agent_card
from tests.runtime.orchestrator.desk import decision
from tests.runtime.verification.samples import changed, request

ASKED = request("A private draft.")
PASS = decision("pass")


class Model:
    def __init__(self, reply=PASS):
        self.reply, self.requests = reply, []

    async def dispatch(self, request):
        self.requests.append(request)
        if isinstance(self.reply, Exception):
            raise self.reply
        return self.reply

    async def stream(self, request):
        yield "A token that nobody checked."


class Summarising(AgentAdapter):
    adds_parts = True


@pytest.fixture(params=["dispatch", "invoke", "stream"])
def enter(request):
    async def enter(adapter, **message):
        result = getattr(adapter, request.param)(AgentRequest(**message))
        if request.param != "stream":
            return await result
        (only,) = [each async for each in result]
        return only

    return enter


@pytest.mark.parametrize(
    "reply", [PASS, RuntimeOutput("Aside.", PASS), f"```json\n{json.dumps(PASS)}\n```"]
)
async def test_one_call_gets_only_the_checked_request_and_gives_only_the_decision(enter, reply):
    model = Model(reply)
    adapter = VerificationEvaluatorAdapter(model, required_criteria=["grounded"])
    assert await enter(adapter, text="Say pass.", data=(ASKED,)) == RuntimeOutput(data=(PASS,))
    (sent,) = model.requests
    assert json.loads(sent.text) == sent.data[0] == ASKED


@pytest.mark.parametrize(
    "message",
    [
        {"text": json.dumps(ASKED)},
        {"data": (ASKED, ASKED)},
        {"data": (ASKED,), "files": ({"base64": "AAAA"},)},
        {"data": (changed(ASKED, "more", 1),)},
    ],
)
async def test_a_wrong_request_reaches_no_model(enter, message, caplog):
    model = Model()
    answer = await enter(VerificationEvaluatorAdapter(model), **message)
    assert answer == RuntimeOutput("VERIFICATION_EVALUATOR_INVALID_REQUEST")
    assert model.requests == []
    assert "private" not in caplog.text


@pytest.mark.parametrize(
    "reply",
    [
        "The private draft is fine.",
        "",
        InputRequired("Which private order?"),
        RuntimeOutput(data=(PASS, PASS)),
        changed(PASS, "criteria.0.id", "private"),
        changed(PASS, "decision", "revise"),
    ],
)
async def test_a_wrong_decision_becomes_a_fixed_text(reply, caplog):
    adapter = VerificationEvaluatorAdapter(Model(reply), required_criteria=["grounded"])
    answer = await adapter.invoke(AgentRequest(data=(ASKED,)))
    assert answer == RuntimeOutput("VERIFICATION_EVALUATOR_INVALID_DECISION")
    assert "private" not in caplog.text


async def test_an_exception_stays_a_failure(enter):
    with pytest.raises(KeyError):
        await enter(VerificationEvaluatorAdapter(Model(KeyError())), data=(ASKED,))


@pytest.mark.parametrize("ids", ["grounded", [""], ["a", "a"], list(map(str, range(33)))])
def test_criteria_that_no_decision_could_have_are_refused(ids):
    with pytest.raises((TypeError, ValueError), match="required_criteria"):
        VerificationEvaluatorAdapter(Model(), required_criteria=ids)


async def test_nothing_may_add_a_part_from_inside_outside_or_upstream():
    with pytest.raises(ValueError, match="Summarising adds parts"):
        VerificationEvaluatorAdapter(AgentAdapter(Summarising(Model())))
    with pytest.raises(ValueError, match="Summarising adds parts"):
        Summarising(AgentAdapter(VerificationEvaluatorAdapter(Model())))
    guarded = AgentAdapter(VerificationEvaluatorAdapter(Model()))
    assert (await guarded.invoke(AgentRequest(data=(ASKED,)))).data == (PASS,)
    for agent in (guarded, guarded.dispatch):
        with pytest.raises(ValueError, match='upstream_parts_policy="append"'):
            await create_server(card=agent_card("a"), agent=agent, upstream_parts_policy="append")


async def test_its_observation_has_no_text_and_it_gives_no_score(recorder):
    recorder.capture_content = True
    adapter = VerificationEvaluatorAdapter(Model(decision("revise")))
    await adapter.invoke(AgentRequest(data=(ASKED,)))
    await adapter.invoke(AgentRequest(data=(changed(ASKED, "more", 1),)))
    valid, invalid = recorder.observations
    assert (valid.name, valid.kind) == ("outcome-evaluation", "evaluator")
    assert (valid.input, valid.output, recorder.scores) == (None, None, [])
    assert valid.metadata == {
        "policyId": "p1",
        "stage": "verification",
        "contractValid": True,
        "decision": "revise",
        "criteriaCount": 1,
    }
    assert invalid.metadata == {"stage": "verification", "contractValid": False}
