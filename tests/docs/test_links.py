import re
from urllib.parse import urlsplit

import pytest

from tests.support.manual import CHECKOUT, PAGES, blocks, followed, links, sections, spans, tree_of

FOLDERS = ("docs", "e2e", "graph_ir", "scripts", "static", "studio", "templates", "tests")
# Files that `studio new` writes into a user's project.
OF_A_STARTER = {"scripts/compare_scores.py", "scripts/repeat_calls.py", "tests/test_evaluation.py"}


def targets(page):
    return [followed(page, link) for link in links(tree_of(page)) if not urlsplit(link).scheme]


@pytest.mark.parametrize("markdown", PAGES)
def test_every_link_anchor_and_picture_resolves(markdown):
    assert [path for path, _ in targets(markdown) if not (CHECKOUT / path).exists()] == []
    assert [it for it in targets(markdown) if it[1] and it[1] not in sections(it[0])] == []


def test_the_index_lists_every_page():
    unlisted = set(PAGES) - {path for path, _ in targets("docs/README.md")}
    assert unlisted <= {"README.md", "docs/README.md"}


def test_every_picture_and_schema_is_on_a_page():
    files = {it.relative_to(CHECKOUT).as_posix() for it in CHECKOUT.glob("docs/*/*")}
    assert files - {path for page in PAGES for path, _ in targets(page)} == set()


def test_every_path_and_benchmark_that_a_page_names_exists():
    sources = [
        path.relative_to(CHECKOUT).as_posix()
        for folder in ("graph_ir", "studio", "tests", "e2e", "static/src")
        for path in (CHECKOUT / folder).rglob("*")
    ]

    def exists(path):
        if path.partition("/")[0] in FOLDERS and any(CHECKOUT.glob(path.rstrip("/"))):
            return True
        return path in OF_A_STARTER or any(it.endswith(f"/{path}") for it in sources)

    named = set()
    for page in PAGES:
        text = "\n".join([*spans(tree_of(page)), *(it.text for it in blocks(page, "sh"))])
        found = re.findall(rf"(?<![\w./-])(?:{'|'.join(FOLDERS)})/[\w./*-]*", text)
        found += [f"{it.replace('.', '/')}*" for it in re.findall(r"-m (tests\.[\w.]+)", text)]
        if page in ("docs/architecture.md", "docs/development.md"):
            found += re.findall(r"^[\w/]+\.(?:py|ts)$", text, re.M)
        named |= {(page, path) for path in found}
    assert len(named) > 20
    assert sorted((page, path) for page, path in named if not exists(path)) == []
