"""A calibration in a terminal."""

import shlex
from collections.abc import Iterable
from datetime import datetime

from studio.cli import output
from studio.experiments.calibration import words
from studio.experiments.calibration.agreement import Confusion
from studio.experiments.calibration.report import Calibration
from studio.experiments.calibration.rescored import Answer, Rescoring
from studio.experiments.calibration.threshold import Suggestion
from studio.experiments.comparing.words import percent
from studio.playground.records.figures import counted, shown_score
from studio.runtime.bounded_json import bounded_text

LISTED = 10
_ANSWER_CHARACTERS = 56


def print_calibration(found: Calibration) -> None:
    policy, confusion = found.policy, found.confusion
    name = policy.name + f" on {policy.node}" * bool(policy.node)
    terms = _terms(policy.id, found.judge, policy.latest.threshold)
    output.say(f"{name}, {terms}: {counted(found.labels, 'label')}")
    if confusion.total:
        _print_matrix(confusion)
        _print_figures(confusion, found.suggestion)
    if found.unjudged.of:
        output.say("  These scores have no threshold, so no label says that an answer should pass.")
        _print_rows([("The score fits", words.rate(found.unjudged))])
    if not found.labels:
        output.say(f"  Draw some to label: studio labels sample {shlex.quote(policy.id)} --of all")
    for caution in found.cautions:
        output.say(f"  warning: {caution.message} [{caution.code}]")
    if found.rescoring:
        _print_rescoring(found.rescoring, policy.id)
    if found.change_since_rescoring:
        output.say(f"  That is out of date. {found.change_since_rescoring.message}")
    if found.needs_rescoring:
        output.say(
            "  To score these answers under the present policy, and see which change order: "
            f"studio eval calibrate {shlex.quote(policy.id)} --rescore"
        )
    elif found.change and found.obstacle and found.labels:
        output.say(f"  Its answers can't be scored again. {found.obstacle}")


def _terms(policy_id: str, judge: str | None, threshold: float | None) -> str:
    bar = "" if threshold is None else f"threshold {threshold:g}"
    return ", ".join(filter(None, (f"policy {policy_id}", judge and f"judged by {judge}", bar)))


def _print_matrix(it: Confusion) -> None:
    output.say(f"  {'':<8}{'Should pass':>13}{'Should fail':>13}")
    output.say(f"  {'Passed':<8}{it.true_passes:>13,}{it.false_passes:>13,}")
    output.say(f"  {'Failed':<8}{it.false_fails:>13,}{it.true_fails:>13,}")


def _print_figures(it: Confusion, suggestion: Suggestion | None) -> None:
    _print_rows(
        [
            ("Agreement", words.rate(it.agreement)),
            ("Cohen's kappa", f"{words.kappa(it)} ({words.kappa_note(it)})"),
            ("False-pass rate", words.rate(it.false_pass_rate, "answers that should fail")),
            ("Wrong passes", words.rate(it.wrong_passes, "passes")),
            ("False-fail rate", words.rate(it.false_fail_rate, "answers that should pass")),
            ("Wrong failures", words.rate(it.wrong_fails, "failures")),
        ]
    )
    if suggestion:
        value = "none" if suggestion.threshold is None else f"{suggestion.threshold:g}"
        _print_rows([("Suggested threshold", f"{value}. {suggestion.explanation}")])


def _print_rows(rows: Iterable[tuple[str, str]]) -> None:
    for title, value in rows:
        output.say(f"  {title:<21}{value}")


def _print_rescoring(found: Rescoring, old_id: str) -> None:
    new, before = found.policy, found.before
    when = datetime.fromtimestamp(new.rescored_at).strftime("%Y-%m-%d %H:%M")
    under = (
        f" under {_terms(new.policy_id, new.judge_model, new.threshold)}" if new.policy_id else ""
    )
    output.say(f"\n  Scored again on {when}{under}\n  {words.coverage(found)}")
    for (outcome, reason), count in found.problems[:LISTED]:
        output.say(f"    {count:,} {words.UNSCORED[outcome]}" + f": {reason}" * bool(reason))
    if not found.scored:
        return
    if new.policy_id == old_id:
        output.say("  That is the same policy, so this shows only how well it repeats itself.")
    if found.after.total:
        _print_matrix(found.after)
        _print_figures(found.after, found.suggestion)
        was = f"agreement {percent(before.agreement.rate)}, kappa {words.kappa(before)}"
        was += f", false-pass rate {percent(before.false_pass_rate.rate)}"
        _print_rows([("Before, on these", was)])
        output.say(f"  {words.flips(found)}")
    for answer in found.flips[:LISTED]:
        output.say(f"    now {answer.now.outcome}  {_line(answer)}")
    _print_rest(len(found.flips))
    output.say(f"  {words.order(found.order)}")
    for pair in found.order.pairs[:LISTED]:
        sunk, risen = (found.answers[each.label_id] for each in pair)
        output.say(f"    {'':<19}{_line(sunk)}\n      now at or below  {_line(risen)}")
    _print_rest(found.order.inversions + found.order.other_reversals)


def _line(answer: Answer) -> str:
    judged, now = answer.labelled.judged, answer.now
    should = {True: "should pass", False: "should fail", None: ""}[answer.labelled.should_pass]
    scores = (
        f"{shown_score(judged.score, judged.threshold)} → {shown_score(now.score, now.threshold)}"
    )
    text = bounded_text(" ".join((judged.answer or "").split()), _ANSWER_CHARACTERS)
    return "  ".join(filter(None, (answer.labelled.label.id, should, scores, text)))


def _print_rest(total: int) -> None:
    if total > LISTED:
        output.say(f"    and {total - LISTED:,} more: see --json")
