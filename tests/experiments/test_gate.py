import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from typer import BadParameter

from studio.cli.experiments.gating import asked
from studio.experiments.comparing.gate import Terms, gate
from studio.experiments.comparing.junit import junit
from studio.experiments.comparing.markdown import markdown
from studio.experiments.comparing.paired import compare
from studio.experiments.comparing.words import confidence, percent
from studio.experiments.exchange import exported, read_export
from studio.experiments.summary import faults_of
from studio.workspace.errors import Refused
from tests.experiments.runs import run_of, with_second_node


def failures(run, baseline=None, **terms):
    found = gate(run, Terms(**terms), baseline and compare(baseline, run))
    return [each.message for each in found.failures]


def test_a_perfect_rate_on_half_of_the_judges_calls_fails_and_says_why():
    assert failures(run_of(judge="pe" * 10), min_pass_rate={"*": 0.9}) == [
        "judge has a verdict on 10 of 20 runs (50%), and needs 90%. Errors: judge_unreachable (10)."
    ]
    assert failures(run_of(judge="pe" * 10), min_scored_share={"judge": 0.5}) == []


def test_a_rate_is_held_to_its_own_bar_and_another_route_counts_for_nothing():
    run = run_of(a="pppf----", b="pppppppf")
    assert failures(run, min_pass_rate={"*": 0.8, "a": 0.75}) == []
    assert failures(run, min_pass_rate={"*": 0.8}) == ["a passes 75% of 4 cases, and needs 80%."]


@pytest.mark.parametrize(
    ("run", "terms", "words"),
    [
        (run_of(quality="pp"), {"min_pass_rate": {"qualty": 0.5}}, "Did you mean quality?"),
        (run_of(a="pp", b="--"), {"min_pass_rate": {"b": 0.5}}, "b gave no verdict"),
        (run_of(a="--"), {}, "No check gave a verdict"),
        (replace(run_of(a="pp"), repeats=run_of(a="p").repeats), {}, "1 of its 2 results"),
    ],
)
def test_what_cannot_be_shown_has_failed(run, terms, words):
    assert words in " ".join(failures(run, **terms))


def test_a_margin_needs_an_interval_that_excludes_the_drop():
    few, many = run_of(q="p" * 20), run_of(q="p" * 100)
    assert failures(many, many, margin={"*": 0.05}) == []
    assert "20 cases may be too few" in failures(few, few, margin={"*": 0.05})[0]
    (said,) = failures(run_of("B", q="p" * 92 + "-" * 8), many, margin={"*": 0.05})
    assert "8 cases that lost a verdict" in said
    assert "Incomparable" in failures(few, many, margin={"*": 0.5})[0]
    assert "is worse than in A" in failures(run_of("B", q="pf" * 10), few)[0]


def test_a_route_with_few_cases_can_have_a_margin_of_its_own():
    run = run_of(q="p" * 60, rare="p" * 10 + "-" * 50)
    assert "rare changed by" in failures(run, run, margin={"*": 0.05})[0]
    assert failures(run, run, margin={"*": 0.05, "rare": 0.25}) == []
    assert "Did you mean rare?" in failures(run, run, margin={"rar": 0.25})[0]
    with pytest.raises(BadParameter, match="1% or 100%"):
        asked(None, None, ["1"], None, None, has_baseline=True)


@pytest.mark.parametrize("check", ["q", "all checks"])
def test_crashing_on_the_cases_that_would_fail_does_not_lift_a_rate_over_its_bar(check):
    crashing = run_of(q="p" * 18 + "xx")
    assert failures(crashing, min_pass_rate={check: 0.925}) == [
        f"{check} passes 100% of 18 cases, or 90% with the 2 runs in which the flow raised, "
        "and needs 92.5%."
    ]
    assert failures(crashing, min_pass_rate={check: 0.9}) == []


def test_cases_that_go_round_an_evaluator_fail_the_gate():
    before, away = run_of(q="p" * 30 + "f" * 10), run_of("B", q="p" * 30 + "-" * 10)
    (said,) = failures(away, before, min_pass_rate={"q": 0.9})
    assert said.startswith("q was asked in full on 30 cases, of 40 in A (75%), and needs 90%.")
    assert failures(away, before, min_scored_share={"q": 0.7}) == []
    sound = run_of(q="pppp")
    assert "on 2 cases, of 4" in failures(sound, with_second_node(sound, "ppff"))[0]


def test_a_baseline_whose_judge_was_down_shows_nothing():
    run = run_of("B", q="f" * 40)
    assert failures(run, run_of(q="e" * 40), margin={"*": 0.1}) == [
        "A has a verdict of q on 0 of 40 runs, and a baseline needs 90%. Run it again."
    ]
    assert failures(run_of("B", q="pp--"), run_of(q="ppxx")) == []


def test_reports_keep_a_models_words_as_text():
    run = run_of(q="pf")
    nasty = "a|b\n# <img src=x> [x](http://example.com) @team \x00 \u202e ]]> 환불"
    failed = replace(run.repeats[1], checks=(replace(run.repeats[1].checks[0], reason=nasty),))
    run = replace(run, repeats=(run.repeats[0], failed))
    found = gate(run, Terms(min_pass_rate={"q": 1}))
    root = ElementTree.fromstring(junit(run, found).encode())
    (failure,) = root.iter("failure")
    assert (root.get("failures"), root.get("tests")) == ("1", str(len(found.conditions)))
    assert failure.text.endswith(f"en/c01: {nasty}".replace("\x00", "\ufffd"))
    (row,) = [line for line in markdown(run, found, None).splitlines() if "환불" in line]
    assert row.replace("\u2060", "").endswith(
        r"| a\|b # \<img src=x\> \[x\](http://example.com) @team \]\]\> 환불 |"
    )
    assert not any(each in row for each in ("://", "@team"))


def test_a_rate_is_never_rounded_across_its_bar():
    shown = [percent(0.8999, 0.9), percent(0.9995), percent(1 / 3), percent(1.0), percent(0.0001)]
    assert shown == ["89.99%", "99.95%", "33%", "100%", "0.01%"]
    assert (percent(0.925, 0.925), confidence(0.975), confidence(1 - 0.05 / 3)) == (
        "93%",
        "97.5%",
        "98.33%",
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_is_the_same_run_however_it_was_saved(tmp_path, encoding):
    run = run_of("기준", 2, q="pfen-x")
    (tmp_path / "a.json").write_text(exported(run), encoding, newline="\r\n")
    assert read_export(tmp_path / "a.json") == run


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda it: it.update(version=2), "later release"),
        (lambda it: it.update(version="one"), "damaged, at version"),
        (lambda it: it.update(started_at=float("nan")), "damaged, at started_at"),
        (lambda it: it.pop("format"), "no dataset run"),
        (lambda it: it["repeats"].append(it["repeats"][0]), "don't match"),
        (lambda it: it["repeats"][0].update(status="great"), "repeats.0.status"),
    ],
)
def test_a_spoilt_export_is_refused(tmp_path, spoil, words):
    spoil(document := json.loads(exported(run_of(q="pf"))))
    (tmp_path / "a.json").write_text(json.dumps(document))
    with pytest.raises(Refused, match=words):
        read_export(tmp_path / "a.json")


def test_a_failure_with_no_reason_gives_its_score():
    (repeat,) = run_of(q="f").repeats
    assert faults_of(repeat) == [("q", "failed")]
    scored = replace(repeat, checks=(replace(repeat.checks[0], score=0.25),))
    assert faults_of(scored) == [("q", "scored 0.25")]
