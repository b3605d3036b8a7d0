"""`eval calibrate`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli import output
from studio.cli.interrupts import on_interrupt
from studio.cli.options import HERE, FileOption, JsonOption, ProjectOption, PythonOption
from studio.workspace.live import LiveSurvey

if TYPE_CHECKING:
    from studio.experiments.calibration.report import Calibration
    from studio.playground.protocol import Failure
    from studio.workspace.project import Project


def calibrate(
    policy: Annotated[
        str | None,
        typer.Argument(
            metavar="[POLICY]",
            help="A policy id, its start, or a score's name. Default: all that have labels.",
        ),
    ] = None,
    rescore: Annotated[
        bool,
        typer.Option(
            "--rescore",
            help="Score the labelled answers again with today's evaluator. It calls the judge.",
        ),
    ] = False,
    project: ProjectOption = HERE,
    file: FileOption = None,
    python: PythonOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show how far each policy's verdicts agree with people's labels."""
    from studio.cli.experiments.calibration_reports import print_calibration
    from studio.experiments.calibration.documents import calibration_json
    from studio.experiments.calibration.report import to_rescore

    failures: list[Failure] = []
    redone: set[str] = set()
    with output.opened(project, file, as_json) as opened:
        survey = LiveSurvey(opened)
        found = _calibrations(opened, survey, policy, with_earlier=rescore)
        if rescore:
            chosen = to_rescore(found, was_named=policy is not None)
            failures = list(_rescore(opened, survey, chosen, python))
            redone = {each.policy.id for each in chosen}
            found = _calibrations(opened, survey, policy, with_earlier=True)
    if as_json:
        errors = [{"code": each.code, "message": each.message} for each in failures]
        output.print_json({"policies": list(map(calibration_json, found)), "errors": errors})
    else:
        for number, each in enumerate(found):
            if number:
                output.say("")
            print_calibration(each)
        if not found:
            output.say("No labels yet. `studio labels sample POLICY` draws scores to label.")
    for failure in failures:
        place = f"{failure.place.file}:{failure.place.line}: " if failure.place else ""
        output.say(f"{place}error: {failure.message} [{failure.code}]", to_stderr=True)
    results = (each.rescoring for each in found if each.policy.id in redone)
    if failures or any(not (each and each.scored) for each in results):
        raise typer.Exit(output.FAILED)


def _calibrations(
    project: Project, survey: LiveSurvey, typed: str | None, *, with_earlier: bool
) -> list[Calibration]:
    """`with_earlier` lets a policy that has no labels stand for those that it replaced."""
    from studio.experiments.calibration import report
    from studio.playground.records.labels.policies import list_policies

    every = list_policies(project, survey)
    chosen = report.chosen_policies(every, typed)
    if with_earlier and len(chosen) == 1 and not chosen[0].labels.of():
        chosen += report.labelled_relatives(chosen[0], every)
    return [report.calibrate(project, survey, each, every) for each in chosen]


def _rescore(
    project: Project, survey: LiveSurvey, chosen: list[Calibration], python: str | None
) -> Iterator[Failure]:
    """Ctrl+C cancels it, and keeps what was scored."""
    from studio.playground.interpreter import named_interpreter
    from studio.playground.records.figures import counted
    from studio.playground.trials.rescoring import ActiveRescoring
    from studio.playground.trials.rescoring_plan import plan_rescoring

    interpreter = named_interpreter(python) if python else None
    for each in chosen:
        plan = plan_rescoring(project, survey.current(), each.policy, interpreter)
        answers = counted(each.labels, "labelled answer")
        output.say(f"Scoring {answers} of {each.policy.name} again…", to_stderr=True)
        active = ActiveRescoring(project, plan)
        with on_interrupt(active.cancel):
            active.wait()
        if active.ended and active.ended.failure:
            yield active.ended.failure
            if active.ended.status == "cancelled":
                return
