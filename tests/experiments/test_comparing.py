from dataclasses import replace

import pytest

from studio.experiments.comparing.paired import compare
from studio.experiments.comparing.words import conclusion
from studio.experiments.results import RunCase
from studio.experiments.summary import measures_of, overall
from tests.experiments.runs import run_of, with_second_node
from tests.experiments.simulation import simulated


def verdict(before, after, repetitions=1):
    return compare(run_of("A", repetitions, q=before), run_of("B", repetitions, q=after)).verdict


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("p" * 14 + "f" * 6, "p" * 15 + "f" * 5, "inconclusive"),
        ("p" * 20, "p" * 20, "inconclusive"),
        ("p" * 20, "p" * 15 + "f" * 5, "inconclusive"),
        ("p" * 20, "p" * 14 + "f" * 6, "worse"),
        ("p" * 10 + "f" * 10, "p" * 20, "better"),
        ("p" * 20, "p" * 10 + "x" * 10, "worse"),
        ("p" * 20, "p" * 10 + "e" * 10, "inconclusive"),
    ],
)
def test_a_verdict_needs_more_than_chance(before, after, expected):
    assert verdict(before, after) == expected


def test_repeats_of_one_case_are_one_case():
    assert verdict("f" * 50 + "p" * 50, "p" * 100, repetitions=50) == "inconclusive"
    (once, _), (often, _) = (measures_of(run_of("A", n, q="p" * n + "f" * n)) for n in (1, 9))
    assert (often.total.passed, often.interval) == (9, once.interval)


@pytest.mark.parametrize("lost", "en-")
def test_a_rate_that_rises_as_cases_drop_out_is_not_better(lost):
    assert verdict("p" * 10 + "f" * 10, "p" * 10 + lost * 10) == "inconclusive"
    before, after = run_of(q="p" * 10 + "f" * 10), run_of("B", q=lost * 10 + "p" * 10)
    change = compare(before, after).changes[0]
    assert (change.verdict, change.count("gain"), change.count("dropped")) == (
        "inconclusive",
        10,
        10,
    )
    assert "left out" in change.note


def test_failures_on_a_node_that_is_no_longer_judged_are_no_gain():
    sound = run_of(q="p" * 12)
    before = with_second_node(sound, "f" * 12)
    detached = compare(before, sound)
    assert (detached.verdict, detached.changes[0].unchecked) == ("inconclusive", 12)
    assert "The baseline failed 12 cases on polish" in conclusion(detached)
    assert compare(before, with_second_node(sound, "p" * 12, "new", "lax")).verdict != "better"
    mended, rerouted = (with_second_node(sound, "p" * 12, node) for node in ("polish", "new"))
    assert compare(before, mended).verdict == compare(before, rerouted).verdict == "better"
    needed_a_second_try = with_second_node(run_of(q="f" * 12), "f" * 12)
    assert compare(needed_a_second_try, sound).verdict == "better"


def test_a_laxer_policy_on_one_of_two_nodes_is_another_policy():
    sound = run_of(q="p" * 12)
    found = compare(
        with_second_node(sound, "f" * 12), with_second_node(sound, "p" * 12, policy="lax")
    )
    assert found.verdict == "incomparable"
    assert "q on polish changed, from policy-1 to lax" in conclusion(found)


def test_a_gain_is_not_better_while_another_check_has_lost_its_verdicts():
    before = run_of(q="f" * 20, safe="p" * 20)
    blind = compare(before, run_of("B", q="p" * 20, safe="e" * 20))
    assert (blind.verdict, blind.changes[0].verdict) == ("inconclusive", "better")
    assert "safe: The candidate has a verdict on 0 of 20 runs." in conclusion(blind)
    nearly = compare(before, run_of("B", q="p" * 20, safe="e" + "p" * 19))
    assert nearly.verdict == "better"
    assert conclusion(nearly) == "Better on q. safe: Only the baseline has a verdict on 1 case."


def test_a_judge_that_was_down_in_both_runs_is_not_called_unchanged():
    assert conclusion(compare(run_of(q="ee"), run_of("B", q="ee"))) == (
        "No paired verdict changed. q: The baseline has a verdict on 0 of 2 runs. "
        "The candidate has a verdict on 0 of 2 runs."
    )


def test_a_loss_on_one_check_outweighs_a_gain_on_another():
    found = compare(run_of(a="p" * 12, b="f" * 12), run_of("B", a="f" * 12, b="p" * 12))
    assert [found.verdict, *(each.verdict for each in found.changes[:2])] == [
        "worse",
        "worse",
        "better",
    ]
    assert (found.confidence, found.flips[0].case, found.flips[0].kind) == (0.975, "en/c00", "loss")


def test_the_four_results_stay_apart():
    run = run_of(q="ppfen-x")
    quality, finished = measures_of(run)
    total = quality.total
    assert (total.passed, total.failed, total.not_evaluated, total.errored) == (2, 1, 2, 2)
    assert (quality.pass_rate, quality.scored_share) == (2 / 3, 3 / 6)
    assert quality.errors == overall(run).errors == {"judge_unreachable": 1, "flow_failed": 1}
    assert (finished.total.failed, overall(run).total.not_evaluated) == (1, 2)


BASE = run_of(q="pppp")


@pytest.mark.parametrize(
    ("other", "code", "words"),
    [
        (run_of("B", q="ppp"), "population", "Only A has 1 case: en/c03"),
        (run_of(q="ppppp"), "population", "Only A (candidate) has 1 case"),
        (
            replace(BASE, cases={**BASE.cases, "en/c01": RunCase(digest="new", input="")}),
            "population",
            "1 case changed between the runs: en/c01",
        ),
        (run_of("B", 2, q="p" * 8), "repetitions", "1 repetition, and B 2"),
        (replace(BASE, policies={"q": ("policy-2",)}), "policy", "policy of q changed"),
        (run_of("B", q="pppp", new="pppp"), "policy", "A was run without the evaluator new"),
        (replace(BASE, repeats=BASE.repeats[:3], status="cancelled"), "unfinished", "3 of its 4"),
    ],
)
def test_runs_that_measure_different_things_are_incomparable(other, code, words):
    found = compare(BASE, other)
    (cause,) = found.causes
    assert (found.verdict, found.changes, cause.code) == ("incomparable", (), code)
    assert words in cause.message


def test_an_evaluator_that_was_never_reached_is_no_other_policy():
    unreached = replace(run_of("B", q="----"), policies={"q": ()})
    assert compare(BASE, unreached).verdict == "inconclusive"


@pytest.mark.parametrize(("cases", "repetitions", "checks"), [(30, 1, 4), (12, 3, 1)])
def test_equal_systems_get_a_verdict_at_most_one_time_in_twenty(cases, repetitions, checks):
    assert simulated(200, cases, repetitions, checks, errors=0.03) <= 0.05


def test_a_large_gain_is_found():
    assert simulated(20, 30, 3, 1, gain=0.35) >= 0.9
