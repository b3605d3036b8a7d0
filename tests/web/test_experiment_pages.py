import json
import re
import unicodedata
from dataclasses import replace
from html import unescape

import pytest

from studio.experiments.browsing import shelf
from studio.experiments.exchange import exported
from studio.experiments.results import RunCase
from studio.experiments.runs.records import find_run
from studio.web.forms.dataset_form import DatasetForm
from studio.web.workbench import Workbench
from tests.experiments.datasets import case, says, start
from tests.experiments.runs import run_of
from tests.experiments.stored import store
from tests.support.projects import one_node, write_files
from tests.support.records import record
from tests.support.waiting import eventually
from tests.web.regions import MARKUP, change, region, words

KINDS = ("experiments", "cases", "dataset-run", "dataset-compare")
ODD = dict.fromkeys(("only", "check", "node", "search", "page", "ids", "tag:?", "name"), "?\x00")
WAITING = """\
import pathlib, time

pathlib.Path("loaded").touch()

def work(state):
    while state["messages"][0].text == "slow" and not pathlib.Path("go").exists():
        time.sleep(0.01)
    return {"messages": [("ai", "Yes")]}
"""


def shown(client, kind, **options):
    return words(client, kind=kind, options=options)


def listed(client, kind, **options):
    text = shown(client, kind, **options)
    return re.findall(r"Ask en/c(\d+)", text)


def test_empty_pages_say_what_to_do_and_create_nothing(client, root):
    assert "studio cases import" in shown(client, "experiments")
    assert "Save as case" in words(client, "case-files")
    assert "None yet" in words(client, "dataset-runs")
    assert "needs two dataset runs" in shown(client, "dataset-compare")
    assert "no longer on record" in shown(client, "dataset-run", id="gone")
    assert region(client, "sidebar", side="experiments").status_code == 200
    assert not (root / ".studio").exists()


def test_pages_take_any_options_and_keep_markup_as_text(client, project, root):
    change(client, root, case("one", MARKUP, tags=[MARKUP], expected=says("a")))
    for name, letter in (("A", "p"), ("B", "f")):
        run = run_of(name, **{MARKUP: letter})
        checks = (replace(run.repeats[0].checks[0], reason=MARKUP),)
        texts = {"answer": name + MARKUP, "first_failing_node": MARKUP, "checks": checks}
        fields = {"name": MARKUP, "code": {MARKUP: name}, "failure": MARKUP}
        cases = {"en/c00": RunCase(digest="d", input=MARKUP)}
        store(
            project,
            replace(run, **fields, cases=cases, repeats=(replace(run.repeats[0], **texts),)),
        )
    for kind in KINDS:
        for odd in ({}, ODD):
            options = {"id": "id-B", "a": "id-A", "b": "id-B"} | odd
            reply = region(client, "page", page={"kind": kind, "options": options})
            assert (reply.status_code, "<img" in reply.text) == (200, False)
    assert "<img" not in region(client, "dataset-runs").text + region(client, "case-files").text


def test_the_form_counts_a_selection_and_stops_in_place_of_its_button(client, root):
    by_model = {"source": "authored", "labelled_by": "model"}
    change(client, root, case("a", tags=["x"], expected=says("a"), provenance=by_model))
    change(client, root, case("b", expected=says("b")))
    assert "1 of 2 cases is model-labelled" in shown(client, "cases")
    assert "model-labelled" not in shown(client, "experiments", ids="b")
    text = shown(client, "experiments", **{"tag:x": "on", "repetitions": "3"})
    assert "Discovered 2 Valid 2 Invalid 0 Excluded 1 Selected 1 Repetitions 3" in text
    assert "Run 1 case × 3" in text
    for options, reason in [
        ({"repetitions": "0"}, "Repetitions must be a whole number"),
        ({"concurrency": "many"}, "Concurrency must be a whole number"),
        ({"ids": "a, c"}, 'no valid case "c"'),
    ]:
        text = shown(client, "experiments", **options)
        assert (reason in text, "Run 2 cases" in text) == (True, False)
        assert client.post("/_ui/experiments/start", data=options).status_code == 422
    change(client, root, {"cases/en/c.json": "{\n  oops"})
    text = shown(client, "experiments")
    assert "Only 2 of 3 cases are valid" in text
    assert "cases/en/c.json:2 parse" in text
    assert "en 1 invalid 3 c.json a b" in words(client, "case-files")
    assert "en/a" not in shown(client, "cases", only="invalid")


def test_a_large_set_is_folded_and_paged(client, root):
    cases = [case(f"c{number:03}", expected=says("it")) for number in range(101)]
    change(client, root, {path: text for each in cases for path, text in each.items()})
    assert words(client, "case-files").endswith("c049 51 more")
    assert "101–101 of 101 en/c100" in shown(client, "cases", page="2")


def test_a_runs_results_stay_distinct_and_a_low_scored_share_is_warned_of(client, project):
    id = store(project, run_of(judged="ppfeeen-", short="ppppppfp"))
    text = shown(client, "dataset-run", id=id)
    assert re.search(r"judged 67% (21% to 94% )+2 1 2 3 43%", text)
    assert "judged has a verdict on 3 of 7 runs, so its pass rate leaves much out" in text
    assert "Errors: judge_unreachable (3)" in text
    assert "short has a verdict" not in text
    assert listed(client, "dataset-run", id=id, only="failed") == ["02", "06"]
    assert listed(client, "dataset-run", id=id, only="failed", check="short") == ["06"]
    assert listed(client, "dataset-run", id=id, only="not_evaluated", check="judged") == [
        "06",
        "07",
    ]


def test_a_case_leads_to_the_repeat_that_failed_and_to_its_file(client, project, root):
    run = run_of(repetitions=2, short="pfpp")
    ids = [record(project) for _ in range(2)]
    passed, failed, *others = run.repeats
    failed = replace(failed, run_id=ids[1], first_failing_node="answer", answer="환불")
    id = store(project, replace(run, repeats=(replace(passed, run_id=ids[0]), failed, *others)))
    [text] = case("c00", expected=says("it")).values()
    change(client, root, {"cases/en/renamed.json": text})
    html = region(client, "page", page={"kind": "dataset-run", "options": {"id": id}}).text
    assert re.findall(r'<button class="input".*?(r[0-9a-f]{12})', html) == [ids[1]]
    assert "Open cases/en/renamed.json" in html
    assert listed(client, "dataset-run", id=id, node="answer") == ["00"]
    apart = unicodedata.normalize("NFD", "환불")
    assert listed(client, "dataset-run", id=id, search=apart) == ["00"]


def test_a_repeats_record_says_how_its_case_came_out(client, project):
    run = run_of(MARKUP, expected__answer="pf", short="pp")
    passed, failed = run.repeats
    checks = (replace(failed.checks[0], reason=f"It lacks {MARKUP}"), failed.checks[1])
    repeats = (
        replace(passed, run_id="r0", answer="r1"),
        replace(failed, run_id="r1", checks=checks),
    )
    id = store(project, replace(run, repeats=repeats))
    for run_id in ("r0", "r1"):
        record(project, id=run_id, dataset_run=id)
    htmls = [region(client, "run", run=run_id).text for run_id in ("r0", "r1")]
    first, text = (" ".join(re.sub("<.*?>", " ", html, flags=re.S).split()) for html in htmls)
    assert "The case en/c00 passed in" in first
    assert "The case en/c01 failed in" in text
    assert "expected:answer It lacks" in text
    assert "<img" not in htmls[1]


def test_a_comparison_says_what_its_rates_leave_out(client, project):
    store(project, run_of("A", routed="ffpppp", judged="pppeee", short="fppppp"))
    store(project, run_of("B", routed="pp----", judged="pppeee", short="pppppp"))
    text = shown(client, "dataset-compare")
    dropped = "routed is compared on 2 cases. The {} has no verdict on 4 of the {}’s 6."
    assert dropped.format("candidate", "baseline") in text
    assert (
        "judged is compared on 3 cases. In the baseline it scored 3 of 6 runs, with 3 err" in text
    )
    assert "short is compared" not in text
    assert dropped.format("baseline", "candidate") in shown(
        client, "dataset-compare", a="id-B", b="id-A"
    )
    html = region(client, "page", page={"kind": "dataset-compare"}).text
    assert re.findall(r'class="delta (\w*)', html) == ["", "muted", "up", ""]


def test_the_baseline_on_offer_is_the_last_run_of_the_same_cases(client, project):
    store(project, run_of("A", cited="pp"))
    store(project, run_of("Quick", cited="p"))
    store(project, run_of("Twice", repetitions=2, cited="pppp"))
    edited = run_of("Edited", cited="pp")
    store(project, replace(edited, cases=edited.cases | {"en/c00": RunCase(digest="", input="")}))
    store(project, run_of("B", cited="pf"))
    assert "Compare with A " in shown(client, "dataset-run", id="id-B")
    assert "Inconclusive" in shown(client, "dataset-compare")
    assert "Compare with Quick" in shown(client, "dataset-run", id="id-Twice")
    pair = {"kind": "dataset-compare", "options": {"a": "id-Twice", "b": "id-B"}}
    assert '"options": {"repetitions": "2"}' in unescape(region(client, "page", page=pair).text)


def test_a_comparison_is_filtered_and_reads_each_run_once(client, project, monkeypatch):
    reads, read = [], shelf.read_dataset_run
    monkeypatch.setattr(shelf, "read_dataset_run", lambda *it: reads.append(it) or read(*it))
    store(project, run_of("A", cited="p" * 30 + "fp", short="f" + "p" * 31))
    store(project, run_of("B", cited="f" * 30 + "pe", short="p" * 32))
    text = shown(client, "dataset-compare")
    assert "Worse Worse on cited." in text
    assert "All 32 Losses 30 Dropped 1 Gains 2" in text
    assert listed(client, "dataset-compare", only="gain") == ["00", "30"]
    assert listed(client, "dataset-compare", only="gain", check="short") == ["00"]
    assert listed(client, "dataset-compare", only="dropped") == ["31"]
    assert listed(client, "dataset-compare", only="loss", page="2") == [
        "25",
        "26",
        "27",
        "28",
        "29",
    ]
    assert "Better on cited." in shown(client, "dataset-compare", a="id-B", b="id-A")
    report = client.get("/_ui/experiments/report.md", params={"a": "id-A", "b": "id-B"})
    assert "## Against A: worse" in report.text
    assert len(reads) == 2


def test_an_exported_file_of_the_project_is_a_baseline(client, project, root):
    store(project, run_of("A", cited="ppp"))
    text = client.get("/_ui/experiments/id-A/export").text
    write_files(root, {"release/base.json": text.encode(), "other.json": "{}"})
    change(client, root, {})
    reference = "file:release/base.json"
    assert "No result changed on 3 cases" in shown(client, "dataset-compare")
    assert "from release/base.json" in shown(client, "dataset-run", id=reference)
    (root / "release/base.json").write_text(exported(run_of("Old", cited="pp")))
    text = shown(client, "dataset-compare", a=reference, b="id-A")
    assert "Incomparable" in text
    assert "Only A has 1 case: en/c02. Run both versions of the code on the same case" in text
    (root / "release/base.json").write_text(exported(run_of(cited="pp"))[:200])
    assert "is not valid JSON" in shown(client, "dataset-compare", a=reference, b="id-A")
    assert "no exported run other.json" in shown(client, "dataset-compare", a="file:other.json")


def test_a_run_whose_process_died_is_listed_as_interrupted(client, project):
    run = run_of(cited="pp")
    store(project, replace(run, status="running", repeats=run.repeats[:1]))
    assert "Interrupted 1 of 2" in shown(client, "experiments")
    assert "Resume" in shown(client, "dataset-run", id=run.id)


@pytest.fixture
def waiting(root):
    cases = case("quick", expected=says("Yes")) | case("slow", expected=says("Yes"))
    write_files(root, one_node(WAITING) | cases)


def test_a_run_is_started_cancelled_resumed_and_deleted(client, project, root, waiting):
    change(client, root, {})
    assert "Run 2 cases" in shown(client, "experiments")
    assert not (root / "loaded").exists()
    reply = client.post("/_ui/experiments/start", data={"name": "첫 실행"})
    id = json.loads(reply.headers["Studio-Then"])["go"]["page"]["options"]["id"]
    eventually(lambda: "1 of 2 results" in shown(client, "dataset-run", id=id))
    eventually(lambda: "quick en/quick Yes" in shown(client, "dataset-run", id=id))
    assert "첫 실행 is running" in shown(client, "experiments")
    assert "첫 실행 is running" in client.post("/_ui/experiments/start").text
    assert "첫 실행 is running" in client.post(f"/_ui/experiments/{id}/delete").text

    client.post(f"/_ui/experiments/{id}/cancel")
    eventually(lambda: "Run 2 cases" in shown(client, "experiments"))
    assert "Cancelled Resume" in shown(client, "dataset-run", id=id)
    (root / "go").touch()
    client.post(f"/_ui/experiments/{id}/resume")
    eventually(lambda: "Run 2 cases" in shown(client, "experiments"))
    assert "Passed 2" in shown(client, "dataset-run", id=id)
    client.post(f"/_ui/experiments/{id}/delete")
    assert "None yet" in words(client, "dataset-runs")


def test_a_run_that_studio_did_not_start_is_shown_and_cancelled(client, project, waiting):
    active = start(project, name="outside")
    try:
        eventually(lambda: "outside 1/2" in words(client, "dataset-runs"))
        client.post(f"/_ui/experiments/{active.id}/cancel")
        eventually(lambda: active.done)
    finally:
        active.cancel()
    assert active.wait().status == "cancelled"


def test_stopping_studio_ends_its_run(project, waiting):
    bench = Workbench(project)
    bench.start()
    id = bench.datasets.start(None, DatasetForm({}))
    bench.stop()
    assert find_run(project, id).status == "cancelled"
