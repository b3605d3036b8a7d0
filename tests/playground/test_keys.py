"""What a flow does with a key. tests/web/test_keys.py searches all that Studio shows and keeps."""

from studio.playground.claims import journal_path
from studio.playground.records.runs import read_run
from tests.experiments.datasets import by_id, case, outcomes, says, start
from tests.support.canaries import contents_of, leaks_in
from tests.support.projects import one_node

KEY = "sk-canary-0123456789"
CARELESS = """\
import fcntl, os, termios, time

def work(state):
    key = os.environ["OPENAI_API_KEY"].encode()
    os.write(2, b"In two parts: " + key[:9])
    while fcntl.ioctl(2, termios.FIONREAD, bytes(4)) != bytes(4):
        time.sleep(0.01)
    os.write(2, key[9:])
    return {"messages": [("ai", f"It is {key.decode()}.")]}
"""


def test_a_key_in_the_state_is_hidden_in_the_record_and_kept_in_the_journal(
    make_project, run, monkeypatch
):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    project = make_project(one_node(CARELESS) | {".env": f"OPENAI_API_KEY={KEY}\n"})
    done = run(project)
    assert (done.answer, done.log) == ("It is [key].", "In two parts: [key]")
    # A re-run must be given the very state that the node left.
    assert any(map(leaks_in, contents_of(journal_path(project, done.id))))


ADVISES = 'def work(state):\n    return {"messages": [("ai", "Never choose password123.")]}\n'


def test_a_case_is_checked_against_the_real_answer_and_recorded_without_the_key(make_project):
    files = one_node(ADVISES) | {".env": "POSTGRES_PASSWORD=password123\n"}
    files |= case("says", expected=says("password123"))
    files |= case("leaks", expected={"answer": {"excludes": ["password123"]}})
    project = make_project(files)
    repeats = by_id(start(project).wait())
    assert [outcomes(repeats[id])["answer"] for id in ("says", "leaks")] == ["passed", "failed"]
    assert repeats["leaks"].answer == "Never choose [key]."
    assert "password123" not in repr([repeats, read_run(project, repeats["leaks"].run_id)])


def test_a_name_that_is_spelt_like_a_password_stays_whole(make_project, run):
    files = one_node(ADVISES, "evaluators=[short]") | {".env": "DB_PASSWORD=shop_2024\n"}
    files["app/graph.py"] = files["app/graph.py"].replace('"work"', '"shop_2024"')
    project = make_project(files | case("shop_2024"))
    repeat = by_id(start(project).wait())["shop_2024"]
    for done in (run(project), read_run(project, repeat.run_id)):
        assert [each.node for each in (*done.visits, *done.scores)] == ["shop_2024"] * 2


def test_a_reason_that_quotes_the_start_of_an_answer_holds_no_part_of_a_key(make_project):
    key = "sk-canary" + "0a" * 3_000
    files = one_node(ADVISES.replace("password123", key)) | {".env": f"OPENAI_API_KEY={key}\n"}
    project = make_project(files | case("a", expected={"answer": {"equals": "Hello."}}))
    repeat = by_id(start(project).wait())["a"]
    assert "[key]" in repeat.checks[0].reason
    assert "canary" not in repr(repeat)
