import re
from pathlib import Path

import pytest

from studio.runtime import evaluation, flow, tracing
from studio.runtime.evaluation.errors import EvaluationError

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", ["evaluators.md", "tracing.md"])
def test_the_examples_run_in_order_and_print_what_the_page_shows(page, python):
    assert python("\n".join(blocks(page, "python"))) == "".join(blocks(page, "text"))


def test_every_public_name_and_error_code_is_documented():
    manual = "".join((DOCS / page).read_text("utf-8") for page in ("evaluators.md", "tracing.md"))
    codes = [error.code for error in (EvaluationError, *EvaluationError.__subclasses__())]
    names = [*evaluation.__all__, *flow.__all__, *tracing.__all__, *codes]
    assert [name for name in names if not re.search(rf"\b{name}\b", manual)] == []
