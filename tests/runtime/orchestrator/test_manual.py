import pytest

from studio.runtime.orchestrator.config import parse_config
from tests.runtime.test_docs import blocks


@pytest.mark.parametrize("page", ["orchestrator.md", "verification.md", "completion-gate.md"])
def test_the_examples_run_in_order_and_print_what_the_page_shows(page, capsys):
    exec("\n".join(blocks(page, "python")), {"__name__": __name__})
    assert capsys.readouterr().out == "".join(blocks(page, "text"))
    assert [bool(parse_config(toml).agents) for toml in blocks(page, "toml")] == [True]
