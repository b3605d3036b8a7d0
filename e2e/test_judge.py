from playwright.sync_api import expect

from e2e.accessibility import serious_findings
from studio.runtime.testing import ScriptedJudge

KEY = "a-key-that-no-page-shows"
PROJECT = {
    "app/evaluation.py": """\
from studio.runtime.config import LLMConfig
from studio.runtime.evaluation import RubricEvaluator

answer_quality = RubricEvaluator(
    "answer_quality",
    {"correct": "It answers the question.", "clear": "It is short and plain."},
    judge_llm=LLMConfig.from_env("JUDGE", temperature=0.0),
)
""",
    "app/graph.py": """\
from langgraph.graph import MessagesState

from app.evaluation import answer_quality
from studio.runtime.flow import END, START, GraphBuilder


def answer(state):
    return {"messages": [("ai", "A refund takes <b>five</b> days.")]}


builder = GraphBuilder(MessagesState)
builder.node("answer", answer, evaluators=[answer_quality])
graph = builder.edge(START, "answer").edge("answer", END).compile()
""",
}


def test_a_judge_is_set_tested_and_read_in_the_playground(open_studio, page):
    studio = open_studio(PROJECT)
    status, card = page.get_by_role("contentinfo"), studio.inspector.get_by_role("listitem")
    report = page.get_by_role("article", name="Judge")
    expect(status).to_contain_text("No judge")
    studio.run("How long does a refund take?")
    studio.visit("answer")
    expect(card).to_contain_text("Set JUDGE_MODEL and JUDGE_BASE_URL")
    card.get_by_role("button", name="Set up or test the judge").click()
    expect(report).to_contain_text("Set a judge")

    with ScriptedJudge(lambda asked: float("seven" in asked.prompt), api_key=KEY) as judge:
        settings = "".join(f"{name}={value}\n" for name, value in judge.environment().items())
        (studio.root / ".env").write_text(settings)
        expect(status).to_contain_text("Judge: scripted-judge")
        assert judge.requests == []
        status.get_by_role("button", name="Test the judge").click()
        expect(status.get_by_role("img", name="The test passed")).to_be_visible()
        expect(report).to_contain_text("A wrong answer: 0.00")
        report.locator("summary").first.click()
        assert serious_findings(page) == []

        judge.script(f"<i>Thinking</i> about {KEY}")
        studio.tab("graph").click()
        studio.run("And for a gift?")
        studio.visit("answer")
        expect(card).to_contain_text("judge_reply_invalid")
        expect(card.locator("pre").first).to_have_text("<i>Thinking</i> about [key]")
        expect(card.locator("pre").last).to_contain_text("And for a gift?")
        expect(card).to_contain_text("tokens in, 10 out")
        assert KEY not in page.content()

    (studio.root / ".env").write_text(settings.replace("scripted-judge", "another"))
    expect(status).to_contain_text("Judge: another")
    expect(status.get_by_role("img")).to_have_count(0)
