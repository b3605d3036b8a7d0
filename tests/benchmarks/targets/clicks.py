"""The main clicks in Chromium, and the server's memory once they are done.

A click is timed in the page, from its event to the frame after the last change that it leads to,
in whichever region. The tour is made twice on a new server: the first has every first visit in it.
Each project has runs and a dataset run. Memory is read after one more run, from the Playground.
"""

import tempfile
from pathlib import Path
from statistics import median

from studio.starters.writing import write_demo
from tests.benchmarks.browsing import (
    DRAWN_CANVAS,
    NEXT_FRAME,
    chromium,
    new_page,
    opened,
    wait_for,
)
from tests.benchmarks.commands import children, resident, run_in
from tests.benchmarks.measuring import Amount
from tests.experiments.datasets import case
from tests.support.large_flows import chain, large_flow
from tests.support.projects import write_files

ANSWER_SECONDS = 0.1
SAVE = "saving a node's settings"
SAMPLE = {"pyproject.toml": '[tool.studio]\nsamples = ["Hi"]\n'}
QUESTIONS = ("How long does a refund take?", "Can I return a gift?", "환불은 언제 되나요?")
STOPWATCH = f"""{{
    let clicked = 0, changed = 0, asking = 0;
    const note = () => (asking++, {NEXT_FRAME}.then(() => (asking--, changed = performance.now())));
    const ask = fetch;
    window.fetch = (...given) => (asking++, ask(...given).finally(() => (asking--, note())));
    addEventListener("click", (event) => (clicked = event.timeStamp, note()), true);
    new MutationObserver((changes) => {{
        // The editor's cursor blinks, and a toast goes by itself.
        if (changes.some((it) => !it.target.closest?.(".cm-layer, #toasts"))) note();
    }}).observe(document, {{ subtree: true, childList: true, attributes: true }});
    window.answerTo = async (css) => {{
        document.querySelector(css).click();
        do await new Promise((then) => setTimeout(then, 20));
        while (asking || document.querySelector(".htmx-request")
            || document.querySelector(".placing")?.checkVisibility()
            || performance.now() - changed < 100);
        return (changed - clicked) / 1000;
    }};
}}"""


def tour(nodes, ref):
    """Each click's name, and its selector. It ends where it began, with the files as they were."""

    def view(name):
        return f"the {name} view", f".activity-bar [title={name}]"

    def panel(name):
        return f"the {name} panel", f".panel-tabs [data-panel={name.lower()}]"

    def in_sidebar(leads_to):
        return f".sidebar [data-go*='{leads_to}']"

    return [
        *(("a node", f"[data-node={name}] .card-name") for name in nodes),
        ("attaching an evaluator, to its diff", f"#inspector [aria-label='Add {ref}']"),
        (SAVE, "#inspector [value=save]"),
        ("detaching an evaluator, to its diff", f"#inspector [aria-label='Remove {ref}']"),
        (SAVE, "#inspector [value=save]"),
        *map(panel, ("Scores", "Problems", "Output", "Playground")),
        ("a visit of a run", "#run .visit"),
        ("a file", "#files [title='app/evaluation.py']"),
        ("a file", "#files [title='app/graph.py']"),
        view("Evaluation"),
        ("an evaluator's page", in_sidebar('"evaluator"')),
        ("the Labels page", in_sidebar('"labels"')),
        view("Runs"),
        ("the list of runs", in_sidebar('"runs"')),
        ("a run", in_sidebar('"run":')),
        view("Experiments"),
        ("the form for a dataset run", in_sidebar('"experiments"')),
        ("a dataset run", in_sidebar('"dataset-run"')),
        ("the Inbox", "#inbox-button"),
        view("History"),
        ("a version", in_sidebar('"version"')),
        view("Explorer"),
        ("the flow's tab", "[data-key=canvas] button"),
        panel("Playground"),
    ]


def timed(page, clicks):
    return [(page.evaluate("answerTo", css), name) for name, css in clicks]


def figures(project, first, later):
    """A save is apart, as it also waits for the disk and then for every region to be redrawn."""
    for visits, times in (("first visits", first), ("later visits", later)):
        others = [(seconds, name) for seconds, name in times if name != SAVE]
        slow = sum(seconds > ANSWER_SECONDS for seconds, _ in others)
        seconds, name = max(others)
        title = f"{project}, {visits}: the slowest click, {name} ({slow} of {len(others)} miss)"
        yield Amount(title, seconds, "s", ANSWER_SECONDS)
        yield Amount("The median click", median(seconds for seconds, _ in others), "s")
    saves = [seconds for seconds, name in first + later if name == SAVE]
    yield Amount(f"{project}: {SAVE}, to the last region", median(saves), "s", ANSWER_SECONDS)


def use(browser, project, root, clicks):
    with new_page(browser) as page:
        page.add_init_script(STOPWATCH)
        with opened(page, root) as server:
            wait_for(page, DRAWN_CANVAS)
            page.wait_for_timeout(2000)  # A person looks before clicking.
            yield from figures(project, timed(page, clicks), timed(page, clicks))
            last = page.get_attribute(".run", "id")
            page.click("#samples [data-sample]")
            wait_for(page, f".run[data-status=completed]:not([id='{last}'])")
            page.wait_for_timeout(1500)
            yield Amount(f"{project}: the idle server", resident(server.pid), "MiB", at_most=150)
            yield Amount("Its child processes", sum(map(resident, children(server.pid))), "MiB")


def measure():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        demo, large = Path(folder, "demo"), Path(folder, "large")
        write_demo(demo)
        write_files(large, large_flow(chain, 300, "ready") | case("hello") | SAMPLE)
        for root, questions in ((demo, QUESTIONS), (large, ["Hi"])):
            run_in(root, "eval", "run", "--name", "baseline")
            for question in questions:
                run_in(root, "run", "--input", question)
        yield from use(browser, "The demo", demo, tour(("retrieve", "answer"), "conciseness"))
        yield from use(browser, "300 nodes", large, tour(("n1", "n2"), "short"))
