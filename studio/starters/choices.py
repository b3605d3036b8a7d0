"""What `studio new` offers, and checking what was chosen."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

MAX_NAME_CHARS = 64
MAX_AGENTS = 100

# In each table, the first is the default.
KINDS = {
    "agent": "One function that answers, served over A2A",
    "flow": "A LangGraph flow, served over A2A",
    "orch": "An orchestrator that calls other agents",
}
TEMPLATES = {
    "agent": {"agent-general": "Answers from documents, through a model if one is set"},
    "flow": {
        "flow-seq": "Reads a question, retrieves passages and answers, in a row",
        "flow-route": "Routes each request to an answer or to a summary",
    },
    "orch": {"deterministic": "Passes each request to the child agent that a rule picks"},
}
EXAMPLES = {
    "none": "No evaluators",
    "observability": "output_completeness and output_ready, which need no judge",
    "rubric-judge": "Those two, and a judge's rubric: answer_quality",
    "groundedness": "Those two, and a judge's check against the input's documents",
}
RUNTIME_SOURCES = {
    "local": "Models are set by JUDGE_MODEL, JUDGE_BASE_URL and JUDGE_API_KEY",
    "registry": "Models are named by JUDGE_MODEL_ID, and listed in registry.toml",
}

_ID = re.compile(rf"\w[\w.-]{{0,{MAX_NAME_CHARS - 1}}}")
_ID_RULE = f"up to {MAX_NAME_CHARS} letters, digits, dots, hyphens and underscores"
_AGENT_FORMS = "ALIAS=PORT, ALIAS=URL or ALIAS=registry:ID, such as primary=8101"
_REGISTRY = "registry:"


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
