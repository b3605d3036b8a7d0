"""`scripts/test-versions langchain-openai` installs what this needs."""

import pytest
from langgraph.graph import MessagesState

from studio.runtime.evaluation import evaluator
from studio.runtime.flow import START, GraphBuilder
from studio.runtime.testing import ScriptedJudge

langchain_openai = pytest.importorskip("langchain_openai")


def test_a_judge_scores_what_a_chat_openai_node_answered(invoke, recorder):
    with ScriptedJudge("Five days.") as model, ScriptedJudge(0.75) as scripted:
        chat = langchain_openai.ChatOpenAI(model="m", base_url=model.base_url, api_key="none")

        def answer(state):
            return {"messages": [chat.invoke(state["messages"])]}

        @evaluator("polite", threshold=0.7, judge_llm=scripted.config())
        async def polite(context, *, judge):
            return await judge.score(criteria="It is polite.", input={"said": context.output_text})

        builder = GraphBuilder(MessagesState).node("answer", answer, evaluators=[polite])
        ended = invoke(builder.edge(START, "answer").compile(), {"messages": ["How long?"]})
        chat.root_client.close()

    assert ended["messages"][-1].content == "Five days."
    assert [request.material for request in scripted.requests] == [{"said": "Five days."}]
    assert recorder.outcomes() == [("polite", "passed")]
