from playwright.sync_api import expect

from tests.support.projects import GRAPH as PLAIN_GRAPH
from tests.support.projects import one_node

GRAPH = "app/graph.py"
WORK = "def work(state):\n    return {}\n"


def test_order_and_timeout_are_saved_and_undone_to_the_byte(open_studio):
    studio = open_studio()
    before = studio.read(GRAPH)
    attached = studio.inspector.get_by_role("list", name="Attached").locator("strong")
    timeout = studio.inspector.get_by_role("textbox", name="Timeout in seconds")
    studio.select("answer")
    expect(timeout).to_have_value("90")
    studio.press("Move output_ready up")
    expect(attached).to_have_text(["output_ready", "citation_coverage"])
    timeout.fill("0")
    expect(studio.inspector.get_by_role("alert")).to_contain_text("positive number")
    expect(studio.inspector.get_by_role("button", name="Save")).to_be_disabled()
    studio.inspector.get_by_label("No limit").check()
    expect(studio.inspector.locator(".diff")).to_contain_text("evaluator_timeout_seconds=None")
    studio.save()
    assert "citation_coverage,  # every statement needs a source" in studio.read(GRAPH)

    studio.inspector.get_by_label("No limit").uncheck()
    expect(timeout).to_be_enabled()
    studio.press("Move output_ready down")
    expect(attached).to_have_text(["citation_coverage", "output_ready"])
    studio.save()
    assert studio.read(GRAPH) == before


def test_a_draft_outlasts_another_selection_and_a_reload_until_it_is_discarded(open_studio, page):
    studio = open_studio()
    studio.select("classify")
    studio.attach("conciseness")
    studio.select("retrieve")
    expect(studio.inspector.locator(".diff")).to_have_count(0)
    page.reload()
    studio.select("classify")
    expect(studio.inspector.locator(".diff")).to_contain_text("conciseness")
    studio.press("Discard")
    expect(studio.inspector.locator(".diff")).to_have_count(0)


def test_a_name_missing_from_the_catalog_is_kept_and_a_saved_one_is_offered(open_studio):
    studio = open_studio()
    studio.open_file("app/evaluation.py")
    studio.type_over(
        "output_ready = OutputReadyEvaluator(", 'has_output = OutputReadyEvaluator("any"'
    )
    studio.save_file()
    studio.tab("support").click()
    studio.select("hand_off")
    expect(studio.inspector).to_contain_text("Kept in code")
    studio.attach("has_output")
    studio.save()
    assert "evaluators=[output_ready, has_output]" in studio.read(GRAPH)


def test_an_inline_constructor_blocks_the_save(open_studio):
    studio = open_studio(one_node(WORK, "evaluators=[OutputReadyEvaluator()]"))
    studio.select("work")
    expect(studio.inspector.get_by_role("alert")).to_contain_text("app/graph.py:8")
    expect(studio.inspector.get_by_role("button", name="Remove")).to_be_disabled()


def test_a_plain_graph_gets_a_wrapper_a_policy_file_and_its_text_fields(open_studio):
    graph = (
        PLAIN_GRAPH.replace("MessagesState, ", "")
        .replace("MessagesState", "State")
        .replace('{"messages": [("ai", "Hello.")]}', '{"reply": "Hello."}')
        .replace(
            "def answer", "class State(TypedDict):\n    ask: str\n    reply: str\n\n\ndef answer"
        )
    )
    studio = open_studio({"bot.py": f"from typing import TypedDict\n\n{graph}"})
    studio.select("answer")
    studio.attach("output_ready")
    expect(studio.inspector).to_contain_text("Choose the field that holds the output text")
    studio.inspector.get_by_label("Output text").select_option("reply")
    expect(studio.inspector.locator(".diff").first).to_contain_text('output_key="reply"')
    studio.inspector.get_by_label("When").select_option("final")
    expect(studio.inspector.locator(".diff").first).to_contain_text('when="final"')
    studio.save()
    assert "output_ready = " in studio.read("evaluation.py")
    studio.run("Hi")
    expect(studio.node("answer").locator(".figure.passed")).to_have_text("1.00")
