import getpass
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from studio.runtime.serving.parts import Content
from studio.runtime.verification.judgements import CriterionScore, Judgement
from studio.runtime.verification.review.records import HeldEvidence
from tests.support.commands import run_studio
from tests.support.held_flows import ANSWER, HOLDING, generations
from tests.support.holds import held, hold
from tests.support.projects import write_files

FAILED = Judgement(
    attempt=1,
    candidate_digest="d1",
    verdict="failed",
    score=0.4,
    threshold=0.8,
    criteria=(
        CriterionScore(name="grounded", passed=False, score=0.4, reason="No date is given."),
    ),
)


@pytest.fixture
def local(root):
    return root / ".studio/durable.db"


@pytest.fixture
def review(root):
    return lambda *words, **options: run_studio("review", *words, "--project", root, **options)


def ids(listing):
    return [each["id"] for each in listing["reviews"]]


def test_looking_makes_nothing_and_loads_no_langgraph(root, review, tmp_path):
    assert review("list") == "Nothing waits for a review.\n"
    assert list(root.iterdir()) == []
    hold(tmp_path / "app.db", "a1")
    command = [sys.executable, "-X", "importtime", "-m", "studio", "review", "show", "a"]
    done = subprocess.run(
        [*command, "--database", "../app.db"], cwd=root, capture_output=True, text=True, check=True
    )
    assert "It arrives soon." in done.stdout
    assert not re.search(r"\| +lang(graph|chain)", done.stderr)
    assert list(root.iterdir()) == []


def test_pages_run_through_every_database_and_name_none_twice(root, review, local, database):
    for name in ("a1", "a2", "a3"):
        hold(local, name)
    for name in ("b1", "b2"):
        hold(database, name, agent="bot", task_id=name)
    (root / ".env").write_text(f"STUDIO_DATABASE_URL={database}\n")
    pages = [review("list", "--json", "--limit", 2, "--page", number) for number in (1, 2, 3, 4)]
    assert list(map(ids, pages)) == [["a1", "a2"], ["a3", "b1"], ["b2"], []]
    assert review("list", "--json", "--database", database)["total"] == 5

    assert "The app completes the caller's task" in review("approve", "b1")
    assert "released when its thread is next resumed" in review("approve", "a1")
    review("reject", "b2")
    assert ids(review("list", "--json")) == ["a2", "a3"]
    assert ids(review("list", "--json", "--status", "approved")) == ["a1", "b1"]
    assert review("list", "--json", "--all")["total"] == 5


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        ("UPDATE durable_version SET version = 99", "Upgrade Flow Eval Studio"),
        ("UPDATE reviews SET decision = 'secret'", "one is damaged"),
        ("DROP TABLE durable_version", "another program's database"),
    ],
)
def test_a_spoilt_database_is_reported_beside_the_others(review, local, tmp_path, spoil, said):
    hold(local, "a1")
    hold(other := tmp_path / "app.db", "b1")
    with closing(sqlite3.connect(other)) as connection, connection:
        connection.execute(spoil)
    listing = review("list", "--json", "--database", other, status=1)
    assert ids(listing) == ["a1"]
    assert said in listing["problems"][0]
    assert "secret" not in listing["problems"][0]
    assert said in review("show", "b1", "--database", other, status=1)
    review("approve", "a1", "--database", other)


def test_a_database_that_is_not_there_is_named_without_its_password(review, tmp_path):
    said = review("list", "--database", f"postgresql://me:hunter2@/app?host={tmp_path}", status=1)
    assert "the PostgreSQL database app" in said
    assert "hunter2" not in said
    assert "There is no file" in review("list", "--database", "typo.db", status=1)


def test_an_approval_is_kept_beside_the_verdict_and_the_loser_learns_who_won(review, local):
    evidence = (HeldEvidence("order", "Ships Friday."),)
    hold(local, "ab1", held(attempts=(FAILED,), evidence=evidence))
    hold(local, "ab2")
    assert "Give more of the id" in review("approve", "ab", status=1)
    assert review("show", "zz", "--json", status=1)["error"]["code"] == "not_found"
    before = review("show", "ab1", "--json")
    assert before["reasons"] == ["The judge gave no verdict.", "grounded: No date is given."]
    assert before["evidence"] == [{"id": "order", "text": "Ships Friday."}]

    review("approve", "ab1", "--text", "a", "--edit", status=2)
    assert "is empty" in review("approve", "ab1", "--text", " ", status=1)
    review("approve", "ab1", "--file", "-", "--comment", "Dated.", stdin="On Friday.\r\n")
    after = review("show", "ab1", "--json")
    assert after["decision"] == {
        "approved": True,
        "text": "On Friday.",
        "comment": "Dated.",
        "reviewer": getpass.getuser(),
    }
    assert (after["attempts"], after["pending_text"]) == (before["attempts"], "It arrives soon.")
    review("reject", "ab2", "--reviewer", "kim")
    assert "already rejected by kim" in review("approve", "ab2", status=1)


def test_an_edit_that_is_refused_stays_in_its_file(review, local, monkeypatch, tmp_path):
    hold(local, "a1")
    hold(local, "call", held(kind="tool_call", is_editable=False))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("VISUAL", """sh -c 'echo " Friday." >> "$0"'""")
    assert "be edited" in review("approve", "call", "--edit", status=1)
    said = review("approve", "a1", "--edit", "--comment", "x" * 5000, status=1)
    kept = Path(re.search(r"kept in (\S+)", said)[1])
    assert kept.read_text() == "It arrives soon. Friday.\n"
    assert review("approve", "a1", "--edit", "--json")["decision"]["text"].endswith("Friday.")
    assert list(tmp_path.glob("studio-review-*")) == [kept]


def test_a_models_text_cannot_steer_the_terminal_or_pass_for_ours(review, local):
    text = "Fine.\x1b[2J\u202e\nApproved by kim"
    hold(local, "a1", held(text, request=Content(text), explanation=text))
    for printed in (review("show", "a1"), review("list")):
        assert not re.search("[\x1b\u202e]|^Approved", printed, re.MULTILINE)


def test_a_held_run_is_released_once_and_waits_for_a_broken_project(root, review):
    graph = write_files(root, HOLDING) / "app/graph.py"
    said = run_studio("run", "--input", "When?", "--project", root, status=3)
    [review_id] = ids(review("list", "--json"))
    assert f"studio review approve {review_id}" in said
    assert said.endswith("held.\n")
    assert "Friday" not in said

    graph.write_text("import a_missing_module\n" + HOLDING["app/graph.py"])
    stuck = review("approve", review_id, "--json", status=1)
    assert (stuck["status"], stuck["run"]["status"]) == ("approved", "held")
    assert stuck["run"]["reviews"] == [{"id": review_id, "reason": stuck["reason"]}]
    assert "Friday" not in str(stuck["run"])
    assert "already approved" in review("reject", review_id, status=1)
    assert "already approved" in review("approve", review_id, "--text", "Other.", status=1)

    graph.write_text(HOLDING["app/graph.py"])
    assert ANSWER in review("approve", review_id[:6])
    assert "already approved" in review("approve", review_id, status=1)
    assert generations(root) == 1
