from playwright.sync_api import expect

from e2e.accessibility import serious_findings
from tests.projects import SERVER, served


def test_an_agents_final_output_gets_an_evaluator_and_a_score(open_studio, page):
    studio = open_studio(served("def agent(request):\n    return f'Hello, {request.text}.'\n"))
    studio.select("agent")
    expect(page.get_by_role("button", name="Add a node")).to_have_count(0)
    expect(studio.inspector.get_by_role("button", name="Delete node")).to_have_count(0)
    studio.attach("short")
    studio.save()
    assert studio.read("main.py") == SERVER.replace(
        "import agent\n", "import agent\nfrom app.evaluation import short\n"
    ).replace("agent=agent", "agent=agent, evaluators=[short]")

    studio.run("Kim")
    expect(studio.panel.get_by_label("Answer", exact=True)).to_have_text("Hello, Kim.")
    expect(studio.node("agent").locator(".figure.failed")).to_have_text("0.75")
    assert serious_findings(page) == []
