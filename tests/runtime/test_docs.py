import re
from importlib import import_module
from pathlib import Path

import pytest

from studio.runtime.evaluation.errors import EvaluationError
from tests.runtime.test_public_api import PACKAGES

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", ["evaluators.md", "judges.md", "tracing.md"])
def test_the_examples_run_in_order_and_print_what_the_page_shows(page, python):
    assert python("\n".join(blocks(page, "python"))) == "".join(blocks(page, "text"))


def codes_of(error):
    return [error.code, *(code for each in error.__subclasses__() for code in codes_of(each))]


def test_every_public_name_and_error_code_is_documented():
    manual = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    modules = list(map(import_module, PACKAGES))
    import_module("studio.runtime.evaluation.judging.errors")
    names = [name for module in modules for name in module.__all__] + codes_of(EvaluationError)
    runtime = DOCS.parent / "studio/runtime"
    for source in [*runtime.glob("orchestrator/**/*.py"), *runtime.glob("flow/harness/*.py")]:
        names += re.findall(r'code="([A-Z_]+)"', source.read_text("utf-8"))
    assert [name for name in names if not re.search(rf"\b{name}\b", manual)] == []
