"""A starter's files, composed of the layers in `layers/`.

A later layer's file replaces an earlier one's. A `.part` is only included by other files.
"""

import json
import re
import shlex
from dataclasses import asdict
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from studio.starters.choices import AGENTIC, EVALUATOR, EVALUATOR_PORT, HARNESS, Starter
from studio.workspace.installation import DISTRIBUTION, Origin

LAYERS = Path(__file__).with_name("layers")
_SUFFIX = ".jinja"
# Apart, so that one of each runs side by side.
_PORTS = {"orch": 8100, "agent": 8101, "flow": 8102}
_JUDGED = {"rubric-judge": "answer_quality", "groundedness": "groundedness"}
_QUESTION = "When is the office open?"
_ASKED = "When do lockers get emptied?"
_DOCUMENTS = [{"id": "notice", "text": "Lockers are emptied every Friday at 18:00."}]
_HOURS = "The office is open from 08:00 to 20:00 on weekdays."
_DRAFTS = ("On weekdays, from 08:00 to 22:00.", "On weekdays, from 08:00 to 20:00.")


def render_starter(starter: Starter, origin: Origin | None) -> dict[str, str]:
    """Texts by their paths in the project. `origin` is what it installs Studio from."""
    values = _values(starter, origin)
    names = _environment().list_templates(filter_func=lambda name: name.endswith(_SUFFIX))
    sources = {
        name.removeprefix(f"{layer}/").removesuffix(_SUFFIX): name
        for layer in values["layers"]
        for name in names
        if name.startswith(f"{layer}/")
    }
    return {
        path: _environment().get_template(sources[path]).render(values) for path in sorted(sources)
    }


def port_of(starter: Starter) -> int:
    """An orchestrator on its child's port would call itself."""
    if starter.template == EVALUATOR:
        return EVALUATOR_PORT
    taken = {child.port for child in starter.children}
    return next(port for port in count(_PORTS[starter.kind]) if port not in taken)


def install_command(origin: Origin | None) -> str:
    source = origin.pip_argument("serve") if origin else f"/path/to/{DISTRIBUTION}[serve]"
    return shlex.join(["python", "-m", "pip", "install", source, "pytest"])


def sample_inputs(starter: Starter) -> list[str]:
    """The first is the one to start with: under groundedness, it brings documents."""
    if starter.template == EVALUATOR:
        return [json.dumps(_verification_input(draft)) for draft in _DRAFTS]
    text_field = "messages" if starter.kind == "flow" else "text"
    samples = [_QUESTION, json.dumps({text_field: _ASKED, "documents": _DOCUMENTS})]
    if starter.example == "groundedness":
        samples.reverse()
    if starter.template == "flow-route":
        samples.append("Summarise the rules for guests.")
    if starter.template == AGENTIC:
        samples.append("The lamp in meeting room 2 is broken. Please file a ticket.")
    return [*samples, "회의실은 어떻게 예약하나요?"]


def _verification_input(draft: str) -> dict[str, object]:
    from studio.runtime.verification import verification_request

    request = verification_request(
        policy_id="sample",
        agentic_program="support",
        request=_QUESTION,
        candidate=draft,
        evidence={"search": _HOURS},
    )
    return {"data": [request]}


def _layers(starter: Starter) -> list[str]:
    answers_itself = not starter.children and starter.template != EVALUATOR
    searches = answers_itself or starter.template == AGENTIC
    wanted = {
        "documents": searches or starter.example == "groundedness",
        "retrieval": searches,
        "answers": answers_itself and starter.template != HARNESS,
        "configured": bool(starter.settings),
        "example": starter.example != "none",
        "registry": starter.runtime_source == "registry" or bool(_registry_agents(starter)),
    }
    return ["common", starter.kind, *(name for name in wanted if wanted[name]), starter.template]


def _registry_agents(starter: Starter) -> list[str]:
    return sorted({child.registry_id for child in starter.children if child.registry_id})


def _values(starter: Starter, origin: Origin | None) -> dict[str, Any]:
    judged = _JUDGED.get(starter.example)
    baseline = [] if starter.example == "none" else ["output_completeness", "output_ready"]
    # With its kind at the end, so that a project called `openai` is never taken for that package.
    words = [*re.findall(r"[a-z0-9]+", starter.name.lower()), starter.kind]
    return (
        asdict(starter)
        | _own_values(starter)
        | {
            "layers": _layers(starter),
            "distribution": "-".join(words if len(words) > 1 else ["my", *words]),
            "port": port_of(starter),
            "evaluators": [*baseline, judged] if judged else baseline,
            "judged": judged,
            "registry_agents": _registry_agents(starter),
            "requirement": origin and origin.requirement("serve"),
            "install": install_command(origin),
            "samples": sample_inputs(starter),
            "sample": {"question": _QUESTION, "asked": _ASKED, "documents": _DOCUMENTS},
        }
    )


def _own_values(starter: Starter) -> dict[str, Any]:
    if starter.template == EVALUATOR:
        from studio.runtime import VERIFICATION_DECISION_SCHEMA

        sample = json.dumps(_verification_input(_DRAFTS[0]), indent=2)
        return {"sample_request": sample, "schema": VERIFICATION_DECISION_SCHEMA}
    if starter.template == AGENTIC:
        evaluator, *helpers = starter.children
        aliases = [each.alias for each in helpers]
        return {"evaluator": evaluator, "evaluator_port": EVALUATOR_PORT, "helpers": aliases}
    return {}


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(LAYERS),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "literal": _literal,
        "markdown": _markdown,
        "shell": shlex.quote,
        "toml_key": _toml_key,
    }
    return environment


def _literal(value: object) -> str:
    """One line of text, or lists of it, as Python and TOML both read it. A dict is for Python."""
    if isinstance(value, str) and '"' in value and not {"'", "\\"} & set(value):
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False)


def _toml_key(text: str) -> str:
    return text if re.fullmatch(r"[A-Za-z0-9_-]+", text) else _literal(text)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_{}\[\]<>#|~&!$]", r"\\\g<0>", text)
