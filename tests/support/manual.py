"""The manual's pages, read as Markdown: their blocks, tables, links and sections."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

CHECKOUT = Path(__file__).parents[2]
PAGES = sorted(
    path.relative_to(CHECKOUT).as_posix()
    for path in [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")]
)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    file: str
    """What follows the language, as in ```python app/evaluation.py."""
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


@cache
def text_of(page):
    return (CHECKOUT / page).read_text("utf-8")


@cache
def tree_of(page):
    return SyntaxTreeNode(MarkdownIt("commonmark").enable("table").parse(text_of(page)))


def nodes(within, *types):
    return [node for node in within.walk() if node.type in types]


def words(within):
    return "".join(
        " " if node.type == "softbreak" else node.content
        for node in nodes(within, "text", "code_inline", "softbreak")
    )


def spans(within):
    """What is set as `code`."""
    return [node.content for node in nodes(within, "code_inline")]


def blocks(page, *languages):
    found = []
    for node in nodes(tree_of(page), "fence", "code_block"):
        language, _, file = node.info.partition(" ")
        found.append(Block(page, node.map[0] + 1, language, file, node.content))
    return [block for block in found if not languages or block.language in languages]


def rows(page, *headings):
    """Each row's cells by their headings, from the tables that begin with these headings."""
    for table in nodes(tree_of(page), "table"):
        head, *body = nodes(table, "tr")
        names = [words(cell) for cell in head.children]
        if tuple(names[: len(headings)]) == headings:
            yield from (dict(zip(names, row.children, strict=True)) for row in body)


def links(within):
    return [node.attrs.get("href") or node.attrs["src"] for node in nodes(within, "link", "image")]


def followed(page, link):
    """The path in the checkout and the anchor that a relative link leads to."""
    path, _, anchor = unquote(link).partition("#")
    target = ((CHECKOUT / page).parent / path).resolve() if path else CHECKOUT / page
    return target.relative_to(CHECKOUT).as_posix(), anchor


@cache
def sections(page):
    """The text under each heading, subsections included, by the anchor that GitHub gives it."""
    lines = text_of(page).splitlines()
    headings = nodes(tree_of(page), "heading")
    found = {"": text_of(page)}
    for place, heading in enumerate(headings):
        anchor = slug = re.sub(r"[^\w\- ]", "", words(heading).lower()).replace(" ", "-")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{slug}-{repeats}"
        ends = (later.map[0] for later in headings[place + 1 :] if later.tag <= heading.tag)
        found[anchor] = "\n".join(lines[heading.map[0] : next(ends, None)])
    return found


def unexplained(page, names, cell):
    """If the cell is only links, the names that none of the linked sections has."""
    if words(cell).replace(", ", "") != "".join(map(words, nodes(cell, "link"))).replace(", ", ""):
        return []
    places = (followed(page, link) for link in links(cell))
    told = "\n".join(sections(target)[anchor] for target, anchor in places)
    return [name for name in names if not re.search(rf"[`\"]{name}\b", told)]


def sides(diff):
    """The text before and after a `diff` block."""
    lines = diff.text.splitlines()
    return tuple(
        "".join(f"{line[1:]}\n" for line in lines if not line.startswith(other)) for other in "+-"
    )
