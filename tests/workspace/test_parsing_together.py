"""In Python 3.11, a parse fails if another begins while the collector has interrupted it."""

import ast
import gc

import pytest

from graph_ir.parsing import parse
from studio.runtime.evaluation.policy import definition_digest
from studio.workspace.writing.syntax import python_tree

TEXT = "".join(f"name_{number} = [{number}, other()]\n" for number in range(500))
READERS = {
    "a flow": lambda: parse("together.py", TEXT).tree.body,
    "a draft": lambda: python_tree(TEXT).body,
    "a policy": lambda: definition_digest(TEXT, 1),
}


@pytest.mark.parametrize("reader", READERS)
def test_a_parse_outlasts_one_that_begins_in_a_collection(reader):
    # As another thread's does, if a finaliser lets it run.
    gc.callbacks.append(lambda *_: ast.parse("1"))
    try:
        assert READERS[reader]()
    finally:
        gc.callbacks.pop()
    assert gc.isenabled()
