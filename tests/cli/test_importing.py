import csv
import gzip
import io
import json
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from sqlmodel import select

from studio.playground.records.deleting import prune_runs
from studio.playground.records.production import importing
from studio.playground.records.run_list import RunFilter, find_runs
from studio.runtime.evaluation import evaluator
from studio.runtime.evaluation.policy import definition_digest
from studio.runtime.tracing import JsonlBackend, record_score, trace, use_trace_backend
from studio.store.tables import ImportedContentRow
from tests.cli.test_commands import some, studio  # noqa: F401
from tests.support.projects import POLICY
from tests.support.records import record, score
from tests.support.traces import evaluation, recorded, span, trace_id, write_trace

GOOD = evaluation(1, 0.5)


@pytest.fixture
def scores(studio, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, **how: studio("scores", *arguments, **how)


def imported(scores, *lines, name="t.jsonl"):
    (file,) = scores("import", str(write_trace(Path(name), *lines)), "--json")["files"]
    return some(file, "id", "added", "already_imported")


def summary(scores):
    return scores("--source", "production", "--json")


def exported(scores):
    text = scores("export", "--source", "production", "--format", "jsonl")
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def test_what_the_backend_writes_for_a_flow_comes_in_whole(scores, tmp_path):
    from langgraph.graph import MessagesState

    from studio.runtime.flow import START, GraphBuilder

    @evaluator("length", threshold=0.5)
    def length(context):
        return 1 / len(context.input_text.strip("?")) if context.input_text != "skip" else None

    inner = GraphBuilder(MessagesState)
    inner.node("answer", lambda state: {"messages": [("ai", "네.")]}, evaluators=[length])
    outer = GraphBuilder(MessagesState).node("team", inner.edge(START, "answer").compile())
    graph = outer.edge(START, "team").compile()
    backend = JsonlBackend(tmp_path / "t.jsonl", capture_content=True)
    with use_trace_backend(backend):
        for asked in ("a", "long", "?", "skip"):
            with trace("turn", input=asked) as turn:
                graph.invoke({"messages": [("user", asked)]})
        record_score("helpful", False, observation=turn, comment="late")
    assert backend.flush()

    assert "Added 5 scores, as import 1." in scores("import", "t.jsonl")
    *evaluations, late = exported(scores)
    assert [some(each, "node", "outcome", "score") for each in evaluations] == [
        ("team/answer", "passed", 1.0),
        ("team/answer", "failed", 0.25),
        ("team/answer", "errored", None),
        ("team/answer", "not_evaluated", None),
    ]
    assert evaluations[1]["input"] == {"messages": [{"role": "user", "content": "long"}]}
    fields = ("trace_id", "node", "data_type", "value", "score", "reason", "input")
    assert some(late, *fields) == (turn.trace_id, "turn", "boolean", False, None, "late", "skip")


def test_the_two_sources_never_meet(scores, project):
    record(project, "Hi", score(1.0))
    before = scores("--json"), scores("export")
    assert "TRACE_BACKEND=jsonl" in scores("--source", "production")
    imported(scores, GOOD)
    assert (scores("--json"), scores("export")) == before
    assert find_runs(project, RunFilter()).paging.total == 1
    assert prune_runs(project, RunFilter(beyond_newest=0), 9).deleted
    assert [some(row, "samples", "mean") for row in summary(scores)["evaluators"]] == [(1, 0.5)]
    assert trace_id(1) in scores("--source", "PRODUCTION", "export")
    assert "name no flow" in scores("--source", "production", "--graph", "graph", status=2)


def test_the_same_a_grown_and_an_overlapping_file_add_nothing_twice(scores):
    turns = [evaluation(turn, turn / 10) for turn in range(6)]
    assert imported(scores, *turns[2:4], turns[2]) == (1, 2, 1)
    assert imported(scores, *turns[2:4]) == (None, 0, 2)
    assert imported(scores, *turns[2:]) == (2, 2, 2)
    assert imported(scores, *turns[:3], name="older.jsonl") == (3, 2, 1)
    assert summary(scores)["evaluators"][0]["trend"] == [0, 0.1, 0.2, 0.3, 0.4, 0.5]
    assert [each["score"] for each in exported(scores)] == [0, 0.1, 0.2, 0.3, 0.4, 0.5]
    assert [each["scores"] for each in scores("imports", "--json")["imports"]] == [2, 2, 2]


def test_removing_an_import_takes_its_scores_and_the_content_that_only_they_had(scores, project):
    def contents():
        with project.database.session() as session:
            return sorted(session.exec(select(ImportedContentRow.input)))

    imported(scores, GOOD, evaluation(2, 1.0), span(1, "one"), span(3, "never scored"))
    imported(scores, span(2, "two"), recorded(2, 1, "helpful", "BOOLEAN"), name="next.jsonl")
    assert contents() == ["one", "two"]
    assert "no import 7" in scores("remove", "1", "7", status=1)
    scores("remove", status=2)
    assert scores("remove", "1") == "Removed 1 import and 2 scores.\n"
    assert (contents(), summary(scores)["evaluators"]) == (["two"], [])
    assert "next.jsonl" in scores("imports")
    assert scores("remove", "--all", "--json")["scores"] == 1
    assert (contents(), exported(scores)) == ([], [])
    assert imported(scores, GOOD) == (3, 1, 0)


def test_recorded_scores_stand_apart_from_an_evaluators_and_a_correction_replaces(scores):
    first = recorded(1, "refund", "topic", "CATEGORICAL")
    imported(scores, first)
    later = {"recorded_at": datetime(2026, 1, 1, tzinfo=UTC)}
    lines = [
        first,
        *(recorded(1, each, "topic", "CATEGORICAL", **later) for each in ("wrong", "2")),
        GOOD,
        recorded(1, 0.5, "short", "NUMERIC", id="e" * 32, evaluation_id="e" * 16),
        *(recorded(turn, 40 + turn, "short", "NUMERIC") for turn in (1, 2)),
        *(recorded(turn, turn % 2, "helpful", "BOOLEAN") for turn in (1, 2, 3)),
        *(recorded(turn, f"note {turn}", "note", "TEXT") for turn in (2, 1)),
    ]
    assert imported(scores, *lines) == (2, 9, 2)
    assert imported(scores, *lines)[1] == imported(scores, first)[1] == 0
    assert [each["id"] for each in scores("imports", "--json")["imports"]] == [2]
    found = summary(scores)
    assert [some(row, "samples", "mean") for row in found["evaluators"]] == [(1, 0.5)]
    assert [some(row, "name", "mean", "counts", "latest") for row in found["recorded"]] == [
        ("helpful", None, {"true": 2, "false": 1}, True),
        ("note", None, {}, "note 2"),
        ("short", 41.5, {}, 42),
        ("topic", None, {"2": 1}, "2"),
    ]
    assert "true ×2, false ×1" in scores("--source", "production")


def test_a_policy_is_current_earlier_or_unknown(scores):
    imported(
        scores,
        evaluation(1, 0.1, policy_id="old", definition_digest="other"),
        evaluation(2, 0.9, policy_id="new", definition_digest=definition_digest(POLICY, 4)),
        evaluation(3, 0.9, "elsewhere", definition_digest="other"),
    )
    assert [some(row, "policy_id", "standing") for row in summary(scores)["evaluators"]] == [
        ("p1", "unknown"),
        ("new", "current"),
        ("old", "earlier"),
    ]


def test_each_bad_file_is_named_with_its_line_and_cause_and_nothing_comes_in(scores, monkeypatch):
    def second(line):
        return f"{GOOD}\n{line}\n{GOOD}\n".encode()

    monkeypatch.setattr(importing, "MAX_SCORES", 4)
    write_trace(Path("good.jsonl"), evaluation(9, 1.0))
    for content, line, cause in [
        (second("oops"), 2, "not JSON"),
        (f"{GOOD}\noops".encode(), 2, "not JSON"),
        (second(GOOD[:50]), 2, "--skip-torn"),
        (second(GOOD.replace('"score":0.5', '"score":7')), 2, '"score" must be'),
        (second(GOOD.replace('"2025-', '"0001-')), 2, "year 1,"),
        (second(recorded(1, 10**400, "big", "NUMERIC")), 2, "number"),
        (second(GOOD.replace('format":1', 'format":2')), 2, "Upgrade"),
        (second(GOOD + " " * 2**20), 2, "1 MiB"),
        (second(GOOD) * 2, 4, "at most 4 scores"),
        (b'{"format_version": 1, "run_id": "r"}\n', 1, "scores export"),
        (scores("export").encode(), 1, "scores export"),
        (f"{GOOD}\r{GOOD}\r".encode(), 1, "CR alone"),
        (gzip.compress(second(GOOD)), 1, "compressed"),
        (GOOD.encode("utf-16"), 1, "UTF-8"),
    ]:
        Path("bad.jsonl").write_bytes(content)
        (found,) = scores("import", "good.jsonl", "bad.jsonl", "--json", status=1)["diagnostics"]
        assert (found["file"], found["line"], cause in found["message"]) == (
            "bad.jsonl",
            line,
            True,
        )
    assert "Can't read gone.jsonl" in scores("import", "good.jsonl", "gone.jsonl", status=1)
    assert (scores("imports", "--json")["imports"], exported(scores)) == ([], [])


def test_how_the_file_was_saved_makes_no_difference_and_an_unfinished_line_waits(scores):
    last = evaluation(2, 1.0, reason="환불").encode()
    start = f"\ufeff\r\n {GOOD} \r\n\r\n".encode()
    for cut in (1, 40, last.index("환".encode()) + 1):
        said = scores("import", "-", stdin=start + last[:cut])
        assert "<stdin>:4: note: Skipped the last line" in said
    assert "Added 1 score, as import 2. Already there: 1." in scores(
        "import", "-", stdin=start + last
    )
    after_a_crash = last[:40] + f"\n{evaluation(3, 1.0)}\n".encode()
    (file,) = scores("import", "-", "--skip-torn", "--json", stdin=after_a_crash)["files"]
    assert some(file, "added", "torn_lines") == (1, [1])
    assert "holds no scores" in scores("import", "-", stdin="")


def test_a_run_can_be_recorded_while_a_file_is_being_read(project, monkeypatch):
    def lines():
        yield from (f"{evaluation(turn, 1.0)}\n".encode() for turn in range(250))
        record(project, "Meanwhile", score(1.0))
        yield b""

    source = lines()
    stream = SimpleNamespace(readline=lambda limit: next(source))
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=stream))
    ((_, merged),) = importing.import_scores(project, [Path("-")])
    assert (merged.added, find_runs(project, RunFilter()).paging.total) == (250, 1)


def test_imported_text_steers_no_terminal_and_starts_no_formula(scores):
    text = "=1\x1b[2J"
    lines = evaluation(1, 0.5, text, reason=text), recorded(1, text, "t", "TEXT"), span(1, text)
    imported(scores, *lines)
    assert "\x1b" not in scores("--source", "production")
    first, second = csv.DictReader(io.StringIO(scores("export", "--source", "production")))
    assert {*some(first, "name", "reason", "input"), second["value"]} == {f"'{text}"}
