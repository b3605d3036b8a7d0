"""What `studio new` offers, and checking what was chosen."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

MAX_NAME_CHARS = 64
MAX_AGENTS = 100

EVALUATOR = "outcome-evaluator"
AGENTIC = "agentic"
HARNESS = "flow-harness"
EVALUATOR_ALIAS = "outcome_evaluator"
EVALUATOR_PORT = 8103

# In each table, the first is the default.
KINDS = {
    "agent": "One function that answers, served over A2A",
    "flow": "A LangGraph flow, served over A2A",
    "orch": "An orchestrator that calls other agents",
}
TEMPLATES = {
    "agent": {
        "agent-general": "Answers from documents, through a model if one is set",
        EVALUATOR: "Judges an orchestrator's draft answers",
    },
    "flow": {
        "flow-seq": "Reads a question, retrieves passages and answers, in a row",
        "flow-route": "Routes each request to an answer or to a summary",
        HARNESS: "Judges each answer, retries a weak one, and holds what it can't accept",
    },
    "orch": {
        "deterministic": "Passes each request to the child agent that a rule picks",
        AGENTIC: "A model answers with tools, and an evaluator verifies each answer",
    },
}
EXAMPLES = {
    "none": "No evaluators",
    "observability": "output_completeness and output_ready, which need no judge",
    "rubric-judge": "Those two, and a judge's rubric: answer_quality",
    "groundedness": "Those two, and a judge's check against the input's documents",
}
RUNTIME_SOURCES = {
    "local": "Models are set by variables, such as JUDGE_MODEL and JUDGE_BASE_URL",
    "registry": "Models are named by ids, and listed in registry.toml",
}

_ID = re.compile(rf"\w[\w.-]{{0,{MAX_NAME_CHARS - 1}}}")
_ID_RULE = f"up to {MAX_NAME_CHARS} letters, digits, dots, hyphens and underscores"
_AGENT_FORMS = "ALIAS=PORT, ALIAS=URL or ALIAS=registry:ID, such as primary=8101"
_REGISTRY = "registry:"
_TOOLS = ("search_knowledge", "file_ticket")
# Each reads the same in `.env` to a shell and to dotenv, with no quotes.
_MODEL = re.compile(r"[\w./:@+-]{1,256}")
_URL = re.compile(r"[\w./:%+\[\]-]{1,2000}")


class WrongChoice(ValueError):
    """The message says what may be chosen instead."""


@dataclass(frozen=True, slots=True)
class Child:
    alias: str
    address: str
    """A URL, or `registry:ID`."""

    @property
    def registry_id(self) -> str | None:
        return self.address.removeprefix(_REGISTRY) if self.address.startswith(_REGISTRY) else None

    @property
    def port(self) -> int | None:
        return urlsplit(self.address).port


@dataclass(frozen=True, slots=True)
class Starter:
    name: str
    kind: str
    template: str
    """For an orchestrator, its workflow."""
    example: str = "none"
    runtime_source: str = "local"
    children: tuple[Child, ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    """Variables for a `.env`, which is written only if there are some."""


def offered(kind: str) -> dict[str, str]:
    """The templates in a menu. The evaluator answers no person, so it has to be named."""
    return {name: about for name, about in TEMPLATES[kind].items() if name != EVALUATOR}


def require_fitting(
    kind: str, template: str | None, *, example: str | None, memory: str | None, configures: bool
) -> None:
    if template == EVALUATOR and example not in (None, "none"):
        raise WrongChoice(
            f"{EVALUATOR} takes no --example. An example scores an agent's answers, and this "
            "agent's answers are verdicts for an orchestrator. Give the orchestrator the example."
        )
    if template == HARNESS and example not in (None, "none"):
        raise WrongChoice(
            f"{HARNESS} takes no --example, as its criteria score every answer already. To add "
            "evaluators, attach them to a node in studio open."
        )
    if configures and template != EVALUATOR:
        raise WrongChoice(
            f"--configure-env is for agent --template {EVALUATOR}. In any other project, copy "
            ".env.example to .env."
        )
    if memory is not None and kind != "agent":
        raise WrongChoice(
            "--memory is for agent. A flow or an agentic orchestrator always keeps the state of "
            "a conversation, and no starter keeps more."
        )
    if memory is not None and memory.strip().lower() != "off":
        raise WrongChoice("--memory can only be off: no agent starter remembers earlier tasks.")


def variables_to_configure(runtime_source: str) -> list[str]:
    names = ("MODEL_ID", "PROMPT_ID") if runtime_source == "registry" else ("MODEL", "BASE_URL")
    return [f"OUTCOME_EVALUATOR_{name}" for name in names]


def checked_setting(variable: str, typed: str) -> str:
    """Blank leaves it for later. No message quotes what was typed, which may be a key."""
    from studio.runtime.credentials import is_web_address

    if not (value := unicodedata.normalize("NFC", typed).strip()):
        return ""
    if variable.endswith("_ID"):
        fits, rule = bool(_ID.fullmatch(value)), _ID_RULE
    elif variable.endswith("_URL"):
        fits = bool(_URL.fullmatch(value)) and is_web_address(value)
        rule = "a URL such as http://localhost:11434/v1, with no user, password or query"
    else:
        fits, rule = bool(_MODEL.fullmatch(value)), "up to 256 letters, digits and . / : @ + - _"
    if not fits:
        raise WrongChoice(f"{variable} is {rule}.")
    return value


def agents_of(template: str | None, children: tuple[Child, ...]) -> tuple[Child, ...]:
    """An agentic orchestrator's evaluator comes first, at its starter's port unless it is given."""
    if template != AGENTIC:
        return children
    address = f"http://127.0.0.1:{EVALUATOR_PORT}"
    others = []
    for child in children:
        if child.alias in _TOOLS:
            raise WrongChoice(f"--agent {child.alias}: a tool has that name. Choose another alias.")
        if child.alias.casefold().replace("-", "_") == EVALUATOR_ALIAS:
            address = child.address
        else:
            others.append(child)
    return (Child(EVALUATOR_ALIAS, address), *others)


def one_of(choices: Collection[str], typed: str, what: str) -> str:
    if (choice := typed.strip().lower()) not in choices:
        raise WrongChoice(f"{what} can't be {typed!r}. Choose from: {', '.join(choices)}.")
    return choice


def checked_name(name: str) -> str:
    """The project's name, from its folder's."""
    name = unicodedata.normalize("NFC", name).strip()
    if not 1 <= len(name) <= MAX_NAME_CHARS:
        raise WrongChoice(f"NAME must end in a name of 1 to {MAX_NAME_CHARS} characters.")
    if not _is_one_line(name):
        raise WrongChoice("NAME must be UTF-8 text with no line break or control character.")
    return name


def read_children(typed: Iterable[str]) -> tuple[Child, ...]:
    children: dict[str, Child] = {}
    for child in map(_child, typed):
        if children.setdefault(child.alias.casefold(), child) is not child:
            raise WrongChoice(f"--agent gives {child.alias} twice. Give each agent its own alias.")
        if len(children) > MAX_AGENTS:
            raise WrongChoice(f"--agent may be given up to {MAX_AGENTS} times.")
    return tuple(children.values())


def _child(typed: str) -> Child:
    # No message quotes what was typed, which may hold a password.
    alias, _, address = (part.strip() for part in typed.partition("="))
    alias = unicodedata.normalize("NFC", alias)
    if not address:
        raise WrongChoice(f"--agent takes {_AGENT_FORMS}.")
    if not _ID.fullmatch(alias):
        raise WrongChoice(f"--agent takes {_AGENT_FORMS}. An alias is {_ID_RULE}.")
    return Child(alias, _address(alias, address))


def _address(alias: str, typed: str) -> str:
    from studio.runtime.serving.client import AgentClient

    if typed.isascii() and typed.isdecimal():
        if len(typed) > 5 or not 1 <= int(typed) <= 65535:
            raise WrongChoice(f"--agent {alias}: a port is a number from 1 to 65535.")
        return f"http://127.0.0.1:{int(typed)}"
    try:
        address = AgentClient(typed).target
    except ValueError as error:
        raise WrongChoice(f"--agent {alias}: {error} It takes {_AGENT_FORMS}.") from None
    if (id := Child(alias, address).registry_id) and not _ID.fullmatch(id):
        raise WrongChoice(f"--agent {alias}: a registry id is {_ID_RULE}.")
    if " " in address or not _is_one_line(address):
        raise WrongChoice(f"--agent {alias}: a URL holds no space or control character.")
    return address


def _is_one_line(text: str) -> bool:
    return all(unicodedata.category(each) not in ("Cc", "Cs", "Zl", "Zp") for each in text)
