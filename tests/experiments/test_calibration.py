import random
from itertools import permutations
from types import SimpleNamespace

import pytest

from studio.experiments.calibration.agreement import Confusion, Rate
from studio.experiments.calibration.cautions import cautions_about, repeats_among
from studio.experiments.calibration.order import Ranked, order_of
from studio.experiments.calibration.threshold import Point, suggest_threshold
from studio.playground.records.labels.label import Label

DAY = 86_400


@pytest.mark.parametrize(
    ("cells", "kappa", "interval"),
    [
        # From scikit-learn's cohen_kappa_score and statsmodels' cohens_kappa.
        ((40, 5, 3, 12), 0.659574468, (0.443775761, 0.875373175)),
        ((20, 5, 10, 15), 0.4, (0.151092290, 0.648907710)),
        ((1, 9, 8, 2), -0.7, (-1, -0.388587688)),
        ((9, 0, 1, 10), 0.9, (0.709923909, 1)),
    ],
)
def test_kappa_and_its_interval_match_the_reference_libraries(cells, kappa, interval):
    assert Confusion(*cells).kappa == pytest.approx(kappa, abs=1e-8)
    assert Confusion(*cells).kappa_interval == pytest.approx(interval, abs=1e-8)


def test_what_the_labels_cannot_tell_is_undefined():
    assert Confusion().kappa is Confusion().agreement.rate is Confusion(true_passes=9).kappa is None
    assert Confusion(true_passes=9).false_pass_rate.interval is None
    for cells, kappa in (((5, 0, 0, 5), 1), ((7, 3, 0, 0), 0)):
        assert (Confusion(*cells).kappa, Confusion(*cells).kappa_interval) == (kappa, None)


def test_the_two_views_of_false_passes_have_their_own_denominators():
    found = Confusion(40, 5, 3, 12)
    assert (found.false_pass_rate, found.wrong_passes) == (Rate(5, 17), Rate(5, 45))
    assert (found.false_fail_rate, found.wrong_fails) == (Rate(3, 43), Rate(3, 15))


def points(good, bad, threshold=0.5):
    sides = ((good, True), (bad, False))
    return [Point(each, each >= threshold, should) for scores, should in sides for each in scores]


def test_a_suggested_threshold_lies_in_the_gap_and_says_what_it_changes():
    found = suggest_threshold(points([0.8, 0.9] * 4, [0.1, 0.55, 0.6, 0.62] * 2), 0.5)
    assert (found.threshold, found.mended, found.broken) == (0.7, 6, 0)
    assert (found.confusion, found.may_be_chance) == (Confusion(8, 0, 0, 8), False)
    assert "false passes go from 6 to 0" in found.explanation
    narrow = suggest_threshold(points([0.613] * 5, [0.1, 0.1, 0.1, 0.612, 0.612]), 0.5)
    assert (narrow.threshold, narrow.may_be_chance) == (0.613, True)


@pytest.mark.parametrize(
    ("good", "bad", "why"),
    [
        ([0.9] * 30, [0.6] * 4, "There are 30 and 4"),
        ([0.9] * 5, [0.1] * 5, "No threshold does better than 0.5"),
        ([0.9] * 5, [0.1] * 4 + [0.6], "clearly better"),
        ([0.6, 0.9] * 3, [0.6, 0.9] * 9, "don't tell them apart"),
    ],
)
def test_no_threshold_is_suggested_that_the_labels_do_not_bear(good, bad, why):
    found = suggest_threshold(points(good, bad), 0.5)
    assert found.threshold is None
    assert why in found.explanation


def test_no_threshold_passes_what_a_required_criterion_failed():
    missed = [Point(0.7, False, True, misses_required=True)] * 4
    assert suggest_threshold([*points([0.9] * 5, [0.1] * 5, 0.8), *missed], 0.8).threshold is None
    found = suggest_threshold([*points([0.7] * 6, [0.1] * 5, 0.8), *missed], 0.8, has_required=True)
    assert (found.mended, found.confusion.false_fails) == (6, 4)
    assert "min_score" in found.explanation


def test_changes_of_order_are_those_that_comparing_every_pair_finds():
    chance = random.Random(3)
    for size in range(18):
        answers = [
            Ranked(str(n), chance.choice([True, False, None]), *chance.choices(range(4), k=2))
            for n in range(size)
        ]
        every = list(permutations(answers, 2))
        opposed = [(a, b) for a, b in every if (a.should_pass, b.should_pass) == (True, False)]
        lost = {(a, b) for a, b in opposed if a.before > b.before and a.after <= b.after}
        swapped = {(a, b) for a, b in every if a.before > b.before and a.after < b.after} - lost
        found = order_of(answers)
        assert (found.inversions, found.other_reversals) == (len(lost), len(swapped))
        assert (set(found.pairs[: len(lost)]), set(found.pairs[len(lost) :])) == (lost, swapped)
        assert found.mended == sum(a.before <= b.before and a.after > b.after for a, b in opposed)


@pytest.mark.parametrize(
    ("cells", "chosen", "days", "codes"),
    [
        ((40, 5, 5, 10), ["all"], 89, []),
        ((40, 5, 5, 10), ["passes", "failures"], 0, []),
        ((4, 1, 1, 4), ["all"], 0, ["few_labels"]),
        ((55, 0, 5, 0), ["all"], 0, ["one_sided"]),
        ((40, 5, 5, 10), ["all"], 91, ["old_labels"]),
        ((40, 5, 5, 10), ["all", "hand"], 0, ["hand_picked"]),
        ((45, 15, 0, 0), ["passes"], 0, ["one_queue"]),
        ((24, 6, 6, 24), ["passes", "failures"], 0, ["uneven_queues"]),
    ],
)
def test_labels_that_cannot_bear_the_figures_are_warned_of(cells, chosen, days, codes):
    labels = [Label("", True, "", "", 0, chosen[n % len(chosen)], n) for n in range(sum(cells))]
    found = list(cautions_about(labels, Confusion(*cells), Rate(750, 1_000), days * DAY))
    assert [each.code for each in found] == codes
    if codes == ["uneven_queues"]:
        assert found[0].message.endswith("the false-pass rate is 43%.")


def test_labels_on_one_answer_over_and_over_are_warned_of():
    def said(requests):
        scores = [SimpleNamespace(request=each, answer="Soon.") for each in requests]
        return [each.message for each in repeats_among(scores)]

    assert said("abcdefghia") == said([None] * 10) == []
    assert said("abcdefghaa")[0].startswith("Repeats: 2 of 10 labels are on the same request")
