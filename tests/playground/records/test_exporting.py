import csv
import io
import json

from sqlalchemy import event

from studio.playground.records import exporting
from studio.playground.records.exporting import export_scores
from studio.playground.records.samples import read_samples, read_window
from studio.playground.records.scores import summarise
from tests.support.records import record, score

FORMULAS = ["=1+1", "+1", "-1", "@A1", "  =1", "\t1", "\r1", "\n =1", "\u3000＝1", "\x00\ufeff=1"]


def exported(project, form, **wanted):
    return b"".join(export_scores(project, form, **wanted).chunks).decode()


def sheet(project):
    text = exported(project, "csv")
    assert text.startswith("\ufeff")
    names, _, rows = text[1:].partition("\r\n")
    lines = io.StringIO(rows, newline="")
    return list(csv.DictReader(lines, names.split(","), quoting=csv.QUOTE_NONNUMERIC))


def test_no_text_cell_can_start_a_formula(project):
    fields = ("name", "node", "policy_id", "version", "error_code", "reason")
    for text in FORMULAS:
        record(project, text, score(0.5, **dict.fromkeys(fields, text)), id=text, graph=text)
    for text, row in zip(FORMULAS, sheet(project), strict=True):
        assert {row[field] for field in (*fields, "run_id", "graph", "input")} == {f"'{text}"}


def test_a_sheet_keeps_numbers_ids_and_korean_and_fits_excels_cells(project):
    typed = '환불, "언제"\n- 되나요?'
    record(project, typed, score(1 / 3, details={"빠진": [1]}), id="12e345678901")
    record(project, "a" + "😀" * 20_000, score("errored", threshold=None))
    first, second = sheet(project)
    assert (first["score"], first["visit"], first["threshold"]) == (1 / 3, 1, 0.8)
    assert (first["input"], first["details"]) == (typed, '{"빠진": [1]}')
    assert first["run_id"] == "'12e345678901"
    assert (second["score"], second["threshold"], second["outcome"]) == ("", "", "errored")
    assert second["input"] == "a" + "😀" * 15_999 + "…"


def test_json_lines_are_exact(project):
    typed = "=1\u2028\x85한" + "x" * 40_000
    given = score(0.1 + 0.2, version="v1", reason="-", details={"a": None})
    record(project, typed, given, id="007", started_at=86_400.25)
    (line,) = exported(project, "jsonl").splitlines()
    assert json.loads(line) == {
        "format_version": 1,
        "run_id": "007",
        "time": "1970-01-02T00:00:00.250000+00:00",
        "graph": "graph",
        "node": "answer",
        "visit": 1,
        "name": "short",
        "policy_id": "p1",
        "version": "v1",
        "threshold": 0.8,
        "score": 0.1 + 0.2,
        "outcome": "failed",
        "error_code": None,
        "reason": "-",
        "details": {"a": None},
        "duration_seconds": 0.25,
        "input": typed,
    }


def test_an_export_holds_each_score_that_there_was_when_it_began(project, monkeypatch):
    monkeypatch.setattr(exporting, "_BATCH", 3)
    for number in range(5):
        record(project, str(number), score(1.0), score(1.0, "other"))
    record(project, "elsewhere", score(1.0), graph="other")
    export = export_scores(project, "jsonl", "graph", "short")
    record(project, "later", score(1.0))
    lines = b"".join(export.chunks).splitlines()
    assert (export.scores, [json.loads(line)["input"] for line in lines]) == (5, list("01234"))


def test_no_export_or_summary_reads_what_a_judge_was_sent(project):
    record(project, "Hi", score(0.5, judge_calls=[{"reply": "the raw reply"}]))
    statements = []
    with project.database.session() as session:
        event.listen(
            session.bind, "before_cursor_execute", lambda *call: statements.append(call[2])
        )
    assert "raw reply" not in exported(project, "csv") + exported(project, "jsonl")
    assert summarise(project)
    assert read_samples(project, read_window(project, None, "short", None).samples)
    assert statements
    assert not any("judge_calls" in statement for statement in statements)
