from tests.runtime.test_docs import blocks


def test_the_examples_run_in_order_and_print_what_the_page_shows(capsys):
    exec("\n".join(blocks("harness.md", "python")), {"__name__": __name__})
    assert capsys.readouterr().out == "".join(blocks("harness.md", "text"))
