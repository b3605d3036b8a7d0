import subprocess
import sys

import pytest

from studio.workspace.symbols import confined
from studio.workspace.symbols.process import JediProcess, NoAnswer


def question(root):
    place = {"file": str(root / "a.py"), "root": str(root), "folders": [], "name": ""}
    return {"kind": "definition", "text": "a = 1\na", "line": 2, "column": 1, **place}


async def test_a_stale_question_is_dropped_and_a_late_or_dead_process_is_replaced(root):
    async def stale():
        return True

    async def wanted():
        return False

    jedi = JediProcess(patience_seconds=0.001)
    try:
        assert await jedi.ask(question(root), stale) == {}
        with pytest.raises(NoAnswer):
            await jedi.ask(question(root) | {"text": "late = 1\nlate"}, wanted)
        jedi.patience_seconds = 60
        assert (await jedi.ask(question(root), wanted))["definition"]["name"] == "__main__.a"
        with pytest.raises(NoAnswer):
            await jedi.ask({}, wanted)
        assert (await jedi.ask(question(root), wanted))["definition"]["line"] == 1
    finally:
        await jedi.close()


@pytest.mark.parametrize(
    ("attempt", "refusal"),
    [("import planted", "doesn't load"), ("import os; os.system('true')", "starts no program")],
)
def test_the_process_refuses_what_jedi_is_never_meant_to_try(root, attempt, refusal):
    (root / "planted.py").write_text("print('ran')")
    script = (
        f"import runpy, sys; confine = runpy.run_path({confined.__file__!r})['confine']\n"
        f"confine(list(sys.path)); sys.path.append({str(root)!r})\n{attempt}"
    )
    done = subprocess.run([sys.executable, "-ISBc", script], capture_output=True, text=True)
    assert done.stdout == ""
    assert refusal in done.stderr
