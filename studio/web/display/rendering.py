"""Jinja, and the words and figures that templates show."""

import hashlib
import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse

from studio.playground.records.attempts import attempted
from studio.playground.records.figures import counted, shown_delta, shown_score, shown_share
from studio.playground.records.labels.targets import score_target
from studio.runtime.evaluation.messages import read_message
from studio.web.assets import TEMPLATES
from studio.web.display.template_cache import TemplateCache
from studio.workspace.writing.diffs import diff_lines
from studio.workspace.writing.editing import end_name

THEN_HEADER = "Studio-Then"
ONE_LINE_CHARACTERS = 60
TREND_WIDTH, TREND_HEIGHT, TREND_MARGIN = 96, 22, 3


def render(
    template: str, *, status: int = 200, then: Mapping[str, object] | None = None, **context: object
) -> HTMLResponse:
    """`then` asks the page to `go` somewhere, or to show a `toast`, once it has the reply."""
    html = _templates.get_template(template).render(context)
    headers = {THEN_HEADER: json.dumps(then)} if then else None
    return HTMLResponse(html.encode(errors="replace"), status, headers)


def keep_compiled_templates() -> None:
    with suppress(OSError, RuntimeError):  # There is no safe folder to keep them in.
        _templates.bytecode_cache = TemplateCache(Path(__file__))


def template_names() -> list[str]:
    return _templates.list_templates(extensions=["html"])


def load_template(name: str) -> None:
    _templates.get_template(name)


def _go(**destination: object) -> Markup:
    """The attribute that makes a click on an element change the page's view."""
    return Markup('data-go="{}"').format(json.dumps(destination))


def _key(*parts: object) -> str:
    """An element id for names that may hold anything."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.0005 else "<1 ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def _age(moment: float) -> str:
    seconds = time.time() - moment
    for unit, size in (("d", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f} {unit}"
    return "now"


def _ago(moment: float) -> str:
    age = _age(moment)
    return age if age == "now" else f"{age} ago"


def _clock(moment: float) -> str:
    return datetime.fromtimestamp(moment).strftime("%Y-%m-%d %H:%M:%S")


def _pretty(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def _compact(value: object) -> str:
    line = json.dumps(value, ensure_ascii=False)
    return line if len(line) <= ONE_LINE_CHARACTERS else _pretty(value)


def _trend_y(score: float) -> float:
    return round(TREND_MARGIN + (1 - score) * (TREND_HEIGHT - 2 * TREND_MARGIN), 1)


def _trend_path(scores: Sequence[float | None]) -> str:
    """An SVG path. A sample without a score is a gap, and one that stands alone is a dot."""
    step = (TREND_WIDTH - 2 * TREND_MARGIN) / max(len(scores) - 1, 1)
    parts = []
    for index, score in enumerate(scores):
        if score is not None:
            x = TREND_WIDTH - TREND_MARGIN - (len(scores) - 1 - index) * step
            point = f"{x:.1f} {_trend_y(score)}"
            parts.append(f"L{point}" if index and scores[index - 1] is not None else f"M{point}h0")
    return "".join(parts)


_templates = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(go=_go, key=_key, diff_lines=diff_lines, score_target=score_target)
_templates.filters.update(
    age=_age,
    ago=_ago,
    attempted=attempted,
    clock=_clock,
    compact=_compact,
    counted=counted,
    delta=shown_delta,
    duration=_duration,
    message=read_message,
    end_name=end_name,
    pretty=_pretty,
    score=shown_score,
    share=shown_share,
    trend_path=_trend_path,
    trend_y=_trend_y,
)
