import re

from studio.runtime import durable, serving
from tests.runtime.test_docs import DOCS, blocks


def test_the_examples_run_in_order_and_print_what_the_page_shows(capsys):
    exec("\n".join(blocks("serving.md", "python")), {"__name__": __name__})
    assert capsys.readouterr().out == "".join(blocks("serving.md", "text"))


def test_every_public_name_is_documented():
    manual = (DOCS / "serving.md").read_text("utf-8")
    names = [*serving.__all__, *durable.__all__]
    assert [name for name in names if not re.search(rf"\b{name}\b", manual)] == []
