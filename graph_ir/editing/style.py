"""How a file is written, so that what is added to it looks the same."""

import re
from dataclasses import dataclass

from graph_ir.parsing import Source
from graph_ir.sources import Sources

_DEFAULT_WIDTH = 88
_WIDTH = re.compile(r"(?m)^(?:max[-_])?line[-_]length\s*=\s*(\d{2,3})\b")
_INDENT = re.compile(r"(?m)^(?:async def|def|class|if|for|with|try)\b.*:\n+([ \t]+)\S")
_QUOTED_NAME = re.compile(r"(?:node|edge|edges|point)\(\s*(?:START,\s*)?([\"'])")


@dataclass(frozen=True, slots=True)
class Style:
    quote: str = '"'
    indent: str = "    "
    width: int = _DEFAULT_WIDTH

    def string(self, text: str) -> str:
        escaped = "".join(
            f"\\{character}" if character == self.quote else repr(character)[1:-1]
            for character in text
        )
        return f"{self.quote}{escaped}{self.quote}"

    def fits(self, line: str) -> bool:
        return len(line.expandtabs(4)) <= self.width


def style_of(sources: Sources, source: Source) -> Style:
    quotes = "".join(_QUOTED_NAME.findall(source.text)) or source.text.replace('"""', "")
    indent = _INDENT.search(source.text)
    return Style(
        "'" if quotes.count("'") > quotes.count('"') else '"',
        indent[1] if indent else "    ",
        _width(sources, source.path),
    )


def _width(sources: Sources, path: str) -> int:
    """The formatter's setting that is nearest to the file."""
    folders = path.split("/")[:-1]
    for depth in reversed(range(len(folders) + 1)):
        for name in ("ruff.toml", "pyproject.toml"):
            if found := _WIDTH.search(sources.text("/".join([*folders[:depth], name])) or ""):
                return int(found[1])
    return _DEFAULT_WIDTH
