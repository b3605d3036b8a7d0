"""`review list`, `show`, `approve` and `reject`."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from studio.cli import output
from studio.cli.flows import running
from studio.cli.options import HERE, JsonOption, ProjectOption, PythonOption
from studio.cli.records import review_edits, review_reports
from studio.store.errors import StoreError
from studio.workspace.errors import Conflict, Refused
from studio.workspace.project import Project

if TYPE_CHECKING:
    from studio.playground.records.runs import Run
    from studio.playground.reviews.queue import Entry
    from studio.runtime.verification.review.records import Decision, Review

app = typer.Typer(name="review", help="Answers that are held for a person.", no_args_is_help=True)

IdArgument = Annotated[
    str, typer.Argument(metavar="ID", help="From `studio review list`. A unique start will do.")
]
DatabaseOption = Annotated[
    str | None,
    typer.Option("--database", metavar="URL_OR_PATH", help="Also look in this app's database."),
]
CommentOption = Annotated[str, typer.Option(metavar="TEXT", help="Kept with the decision.")]
ReviewerOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who decides. Default: your user name.")
]
Wording: TypeAlias = "Callable[[Review], AbstractContextManager[str | None]]"


class Listed(StrEnum):
    pending = "pending"
    approved = "approved"
    rejected = "rejected"
    withdrawn = "withdrawn"
    all = "all"


@dataclass(frozen=True, slots=True)
class _Asked:
    digits: str
    project: Path
    database: str | None
    python: str | None
    as_json: bool


@app.command("list")
def list_reviews(
    status: Annotated[Listed, typer.Option(help="Which reviews to list.")] = Listed.pending,
    every: Annotated[bool, typer.Option("--all", help="The same as --status all.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="How many make a page.")] = 100,
    page: Annotated[int, typer.Option(min=1)] = 1,
    project: ProjectOption = HERE,
    database: DatabaseOption = None,
    as_json: JsonOption = False,
) -> None:
    """List what waits for a decision, oldest first."""
    from studio.playground.reviews.queue import CLOSED, PENDING, read_queue
    from studio.playground.reviews.sources import find_sources

    status = Listed.all if every else status
    statuses = [each for each in (*PENDING, *CLOSED) if status in (each, Listed.all)]
    with output.opened(project, None, as_json) as opened:
        queue = read_queue(find_sources(opened, database), statuses, page, limit)
    if page > queue.paging.pages:
        queue = replace(queue, entries=())
    if as_json:
        output.print_json(review_reports.queue_json(queue, page))
    else:
        review_reports.print_queue(queue, page, status.value)
    for problem in queue.problems:
        output.say(f"error: {problem} [store_error]", to_stderr=True)
    raise typer.Exit(output.FAILED if queue.problems else 0)


@app.command()
def show(
    digits: IdArgument,
    project: ProjectOption = HERE,
    database: DatabaseOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a held answer, with its request, attempts, evidence and any decision."""
    from studio.playground.reviews.outlook import outlook, run_of
    from studio.playground.reviews.queue import find_review
    from studio.playground.reviews.sources import find_sources

    with output.opened(project, None, as_json) as opened:
        entry = find_review(find_sources(opened, database), digits)
        standing = outlook(opened, entry.review, run_of(opened, entry))
    if as_json:
        output.print_json(review_reports.review_json(entry, standing))
    else:
        review_reports.print_review(entry, standing)


@app.command()
def approve(
    digits: IdArgument,
    text: Annotated[str | None, typer.Option(help="Release this text in its place.")] = None,
    file: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Release this file's text. - reads standard input."),
    ] = None,
    edit: Annotated[bool, typer.Option("--edit", help="Edit it in $EDITOR first.")] = False,
    comment: CommentOption = "",
    reviewer: ReviewerOption = None,
    project: ProjectOption = HERE,
    database: DatabaseOption = None,
    python: PythonOption = None,
    as_json: JsonOption = False,
) -> None:
    """Release a held answer, or allow a held tool call. A Playground run goes on at once."""
    if (text is not None) + (file is not None) + edit > 1:
        raise typer.BadParameter("Give only one of --text, --file and --edit.")

    def wording(review: Review) -> AbstractContextManager[str | None]:
        if edit and review.status == "pending":
            return review_edits.in_editor(review.held)
        return nullcontext(review_edits.read_text(file) if file else text)

    asked = _Asked(digits, project, database, python, as_json)
    _settle(asked, _decision(True, comment, reviewer), wording)


@app.command()
def reject(
    digits: IdArgument,
    comment: CommentOption = "",
    reviewer: ReviewerOption = None,
    project: ProjectOption = HERE,
    database: DatabaseOption = None,
    python: PythonOption = None,
    as_json: JsonOption = False,
) -> None:
    """Refuse a held answer or tool call. A Playground run goes on at once, without it."""
    asked = _Asked(digits, project, database, python, as_json)
    _settle(asked, _decision(False, comment, reviewer), lambda _: nullcontext())


def _decision(approved: bool, comment: str, reviewer: str | None) -> Decision:
    from studio.playground.reviews.queue import default_reviewer
    from studio.runtime.verification.review.records import Decision

    return Decision(approved=approved, comment=comment, reviewer=reviewer or default_reviewer())


def _settle(asked: _Asked, decision: Decision, wording: Wording) -> None:
    from studio.playground.reviews.outlook import outlook, run_of
    from studio.playground.reviews.queue import decide, find_review
    from studio.playground.reviews.sources import find_sources

    with output.opened(asked.project, None, asked.as_json) as opened:
        entry = find_review(find_sources(opened, asked.database), asked.digits)
        with wording(entry.review) as text:
            decision = replace(decision, text=text)
            is_new = not _only_continues(opened, entry, decision)
            entry = decide(entry, decision) if is_new else entry
        if not asked.as_json:
            output.say(review_reports.decided_line(entry.review, is_new))
        problems: list[Refused | StoreError] = []
        run = None
        with _noting(problems):
            _continue(opened, entry, asked.python)
        with _noting(problems):
            run = run_of(opened, entry)
            entry = find_review([entry.source], entry.review.id) if run else entry
        status = _report(opened, entry, run, outlook(opened, entry.review, run), problems, asked)
    raise typer.Exit(status)


@contextmanager
def _noting(problems: list[Refused | StoreError]) -> Iterator[None]:
    """The decision is recorded by now, so what follows is no refusal of the command."""
    try:
        yield
    except (Refused, StoreError) as error:
        problems.append(error)


def _only_continues(project: Project, entry: Entry, decision: Decision) -> bool:
    """Whether the command repeats a decision whose run could not go on the first time."""
    from studio.playground.reviews.outlook import run_of
    from studio.playground.reviews.releasing import is_releasable

    made = entry.review.decision
    if made is None or made.approved != decision.approved:
        return False
    released = made.text or entry.review.held.pending_text
    if decision.text is not None and decision.text.split() != released.split():
        return False
    run = run_of(project, entry)
    is_awaited = run and any(each.review_id == entry.review.id for each in run.questions)
    return bool(run and is_awaited and is_releasable(project, run))


def _continue(project: Project, entry: Entry, python: str | None) -> None:
    from studio.playground import starts
    from studio.playground.interpreter import named_interpreter
    from studio.playground.launch import prepare_launch
    from studio.playground.reviews.releasing import is_releasable
    from studio.workspace.survey import survey_project

    run = _at_rest(project, entry)
    if run is None or not is_releasable(project, run):
        return
    survey = survey_project(project)
    interpreter = named_interpreter(python) if python else None
    launch = prepare_launch(
        project, survey.settings, survey.flow(run.graph), run.input, interpreter
    )
    with suppress(Conflict):  # An open Studio came first.
        running.see_through(project, starts.release(project, launch, run))
    if (ended := _at_rest(project, entry)) and (log := ended.log.removeprefix(run.log)):
        output.say(log.removesuffix("\n"), to_stderr=True)


def _at_rest(project: Project, entry: Entry) -> Run | None:
    """Its other branches may still be at work, or another process may be continuing it."""
    from studio.playground.reviews.outlook import run_of
    from studio.playground.reviews.releasing import RETRY_SECONDS

    while (run := run_of(project, entry)) and run.status == "running":
        time.sleep(RETRY_SECONDS)
    return run


def _report(
    project: Project,
    entry: Entry,
    run: Run | None,
    standing: str,
    problems: list[Refused | StoreError],
    asked: _Asked,
) -> int:
    from studio.playground.reviews.releasing import is_releasable
    from studio.workspace.errors import diagnose

    diagnostics = [diagnose(problem) for problem in problems]
    is_stuck = run is not None and is_releasable(project, run)
    if asked.as_json:
        output.print_json(
            review_reports.review_json(entry, standing)
            | {
                "reviews": [review_reports.brief_json(entry)],
                "run": run and running.run_json(project, run),
                "diagnostics": output.diagnostics_json(diagnostics),
            }
        )
    elif run:
        running.print_run(project, run)
    else:
        output.say(standing)
    output.print_diagnostics(diagnostics, to_stderr=True)
    if is_stuck:
        output.say(f"{standing} Mend what stopped it, and repeat this command.", to_stderr=True)
    if problems or is_stuck:
        return output.FAILED
    if run is None or (run.status == "failed" and entry.review.status == "rejected"):
        return 0
    return running.exit_status(run)
