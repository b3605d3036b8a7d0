"""Each page's `studio` lines, typed in order in a project that has what the page speaks of."""

import gzip
import json
import re
import subprocess
from itertools import count

import openpyxl
import pytest

from studio.starters.writing import write_demo
from studio.workspace.project import Project
from tests.docs import typed
from tests.runtime.verification.samples import request
from tests.support.commands import run_studio
from tests.support.holds import hold
from tests.support.labels import answered
from tests.support.manual import PAGES, blocks
from tests.support.projects import PLAIN, write_files
from tests.support.records import score
from tests.support.traces import evaluation, event, verified, write_trace

# These are only parsed: they serve until they are stopped, or need another server or a person.
NOT_RUN = re.compile(r"^studio (demo|open)\b|--baseline-url|postgresql://|--edit\b")
# The other lines that a later `studio` line or the page's point depends on.
RUN_IN_A_SHELL = re.compile(r"(\w+=\S+ )?python -m app |git apply ")


def lines(page):
    return [line for block in blocks(page, "sh", "console") for line in typed.lines_of(block)]


def workbook(path):
    book = openpyxl.Workbook()
    for row in (["input", "expected"], ["Hi", "Hello"]):
        book.active.append(row)
    book.save(path)


def plain(root):
    write_files(root, PLAIN)


def with_an_earlier_version(root):
    plain(root)
    run_studio("wire", "answer", "short")


def with_a_case(root):
    plain(root)
    workbook(root / "cases.xlsx")
    run_studio("cases", "import", "cases.xlsx")


def with_enough_cases_for_a_margin(root):
    write_files(root, PLAIN | {"cases.csv": "input,expected\n"})
    with (root / "cases.csv").open("a") as cases:
        cases.writelines(f"Hi {number},Hello\n" for number in range(20))
    run_studio("cases", "import", "cases.csv")
    run_studio("eval", "run", "--name", "base")
    run_studio("eval", "export", "base", "--output", "baseline.json")
    return {"$COMMIT": "3f9c2a7"}


def with_a_run_and_the_demos_cases(root):
    write_demo(root)
    # The row that the page imports takes its place.
    (root / "cases/en/complaint.json").unlink()
    workbook(root / "questions.xlsx")
    run = run_studio("run", "--input", "Hi", "--json")
    return {"3f9c2a71b0de": run["run_id"]}


def with_an_agent(root):
    run_studio("new", "agent", ".", "--yes")


def with_scores(root):
    write_demo(root)
    run_studio("run", "--input", "How long does a refund take?")
    (root / "traces.jsonl.1.gz").write_bytes(gzip.compress(f"{evaluation(1, 0.5)}\n".encode()))


def with_labels(root):
    write_demo(root)
    with Project(root) as project:
        for asked in ("When?", "Where?"):
            answered(project, asked, "Soon. [Gifts]", score(1.0, "citation_coverage"))
    first, second = run_studio("labels", "sample", "citation_coverage", "--json")["scores"]
    run_studio("labels", "set", first["id"], "right")
    return {"passes.s41.9f3a1c2b77de0a11": second["id"]}


def with_reviews(root):
    numbers = count()

    def held_afresh():
        hold(root / ".studio/durable.db", review := f"{next(numbers):012x}")
        return review

    (root / ".studio").mkdir()
    return {"3f9a": held_afresh}


def with_a_revised_turn(root):
    (root / ".studio").mkdir()
    write_trace(
        root / ".studio/traces.jsonl",
        verified(1, "revise", "revise", mode="enforce", replay_request=request("Soon.")),
        verified(1, attempt=2, revisions=1, mode="enforce", replay_request=request()),
    )
    return {"TURN": "turn-1"}


def with_events_and_a_prompt(root):
    failed = event(1, "revise", "revise", replay_request=request("Soon."))
    write_trace(root / "verification-events.jsonl", json.dumps(failed.to_dict()))
    write_files(root, PLAIN | {"prompts/outcome-evaluator-system-prompt.template.md": "Judge.\n"})


# Each prepares the folder, and gives what stands in for the page's made-up ids.
SETTINGS = {
    "docs/calibration.md": with_labels,
    "docs/cases.md": with_a_run_and_the_demos_cases,
    "docs/comparing.md": with_enough_cases_for_a_margin,
    "docs/dataset-runs.md": with_a_case,
    "docs/hill-climbing.md": with_events_and_a_prompt,
    "docs/labels.md": with_labels,
    "docs/projects.md": with_an_agent,
    "docs/review.md": with_reviews,
    "docs/saving.md": with_an_earlier_version,
    "docs/scores.md": with_scores,
    "docs/verification-view.md": with_a_revised_turn,
}
WITH_COMMANDS = [page for page in PAGES if any(typed.is_studio(it) for it, _ in lines(page))]


@pytest.mark.parametrize("markdown", [page for page in WITH_COMMANDS if page != "docs/tutorial.md"])
def test_the_commands_succeed_in_order(markdown, root, monkeypatch):
    monkeypatch.chdir(root)
    stand_ins = SETTINGS.get(markdown, plain)(root) or {}
    for line, shown in lines(markdown):
        for made_up, real in stand_ins.items():
            if made_up in line:
                line = line.replace(made_up, real() if callable(real) else real)
        if line.startswith("cd "):
            monkeypatch.chdir(line.removeprefix("cd "))
        elif RUN_IN_A_SHELL.match(line):
            typed.run_in_shell(line)
        elif typed.is_studio(line) and not NOT_RUN.search(line):
            typed.run(line, shown)


@pytest.mark.parametrize("markdown", [page for page in PAGES if lines(page)])
def test_every_line_is_valid_shell_and_valid_usage(markdown):
    script = "\n".join(line for line, _ in lines(markdown))
    subprocess.run(["bash", "-n"], input=script.encode(), check=True)
    for line, _ in lines(markdown):
        if typed.is_studio(line):
            typed.parse(line)


def test_wrong_usage_does_not_parse():
    with pytest.raises(Exception, match="No such option"):
        typed.parse("studio eval run --nmae before")
