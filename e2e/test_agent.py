from playwright.sync_api import expect

from e2e.accessibility import serious_findings
from tests.support.orchestrators import TOML, orchestrator
from tests.support.projects import SERVER, served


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


def test_an_orchestrators_mode_is_switched_by_keyboard_and_follows_the_file(open_studio, page):
    toml = TOML.replace("quality-v1", "<b>id</b>")
    studio = open_studio(orchestrator(toml))
    card, file = studio.node("orchestrator"), "orchestrator.toml"
    expect(card).to_contain_text("Observe")
    expect(studio.inspector.get_by_role("list", name="Policy")).to_contain_text("<b>id</b>")

    studio.inspector.get_by_role("button", name="Enforce").press("Enter")
    expect(studio.inspector.get_by_role("group", name="Changes")).to_contain_text('"enforce"')
    assert studio.read(file) == toml
    page.keyboard.press("Control+s")
    expect(card).to_contain_text("Enforce")
    expect(studio.inspector.get_by_role("list", name="Programs")).to_contain_text("side-effecting")
    assert studio.read(file) == toml.replace('"observe"  #', '"enforce"  #')
    assert serious_findings(page) == []

    studio.edit_outside(file, '"enforce"', '"off"')
    expect(studio.inspector.get_by_role("button", name="Off", pressed=True)).to_be_visible()
