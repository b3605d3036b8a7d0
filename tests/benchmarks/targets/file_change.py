"""One file's change reaching the canvas in Chromium, in projects of 2,000 and 200 files.

Each has its own server and page, and the same ten-node flow. They take turns to have a node renamed
on disk, and are timed until the frame that shows it. The page also fetches its other regions then,
the file tree among them. The watcher waits a fixed time for a save to finish, which is the same at
any size, so the second figure starts when the page hears of the change.
"""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from tests.benchmarks.browsing import DRAWN_CANVAS, NEXT_FRAME, chromium, new_page, opened, wait_for
from tests.benchmarks.measuring import Ratio
from tests.support.large_flows import among_modules, written_out
from tests.support.projects import write_files

ROUNDS = 9
FLOW = written_out(10)
AWAIT_NODE = f"""(name) => {{
    const heard = new Promise((then) => {{
        window.changes ??= new BroadcastChannel("studio:events");
        changes.onmessage = ({{ data }}) => data?.files?.length && then(Date.now() / 1000);
    }});
    const shown = new Promise((then) => {{
        new MutationObserver(async (_, observer) => {{
            if (!document.querySelector(`[data-node=${{name}}][style]`)) return;
            observer.disconnect();
            await {NEXT_FRAME};
            then(Date.now() / 1000);
        }}).observe(document.querySelector("#canvas"), {{ subtree: true, attributes: true }});
    }});
    window.moments = Promise.all([heard, shown]);
}}"""


def change(page, root, name):
    """Seconds from the write, and from the page's hearing of it, to the frame."""
    page.wait_for_timeout(300)
    page.evaluate(AWAIT_NODE, name)
    written = time.time()
    (root / "app/graph.py").write_text(FLOW["app/graph.py"].replace('"step_5"', f'"{name}"'))
    heard, shown = page.evaluate("moments")
    return shown - written, shown - heard


def measure():
    with ExitStack() as stack:
        browser, projects = stack.enter_context(chromium()), []
        for size in (2000, 200):
            root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            page = stack.enter_context(new_page(browser))
            stack.enter_context(opened(page, write_files(root, among_modules(FLOW, size))))
            wait_for(page, DRAWN_CANVAS)
            projects.append((page, root))
        rounds = [[change(*each, f"named_{n}") for each in projects] for n in range(ROUNDS + 1)]
    works = ("One file's change reaching the canvas, 2,000 files", "The same after the watcher")
    for index, work in enumerate(works):
        large, small = (median(times[size][index] for times in rounds[1:]) for size in (0, 1))
        yield Ratio(work, large, "200 files", small, at_most=2)
