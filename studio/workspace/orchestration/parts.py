"""A workflow's parts, gathered from its code and its TOML. `UNREAD` stands for what they hide."""

from dataclasses import dataclass, replace

from graph_ir import Location
from graph_ir.declarations import UNREAD, Code, Declaration, Unread
from studio.workspace.orchestration.config_file import ConfigFile

GATE = "completion_gate"


@dataclass(frozen=True, slots=True)
class Homes:
    """A setting that the code or the TOML may state, but not both."""

    code: list[Declaration | Unread]
    toml: list[Declaration | Unread]

    @property
    def clashes(self) -> bool:
        return bool(declarations(self.code) and declarations(self.toml))

    @property
    def in_force(self) -> list[Declaration | Unread]:
        """An app that starts has one of them alone, so what is seen rules out what isn't."""
        seen = (home for home in (self.code, self.toml) if declarations(home))
        return next(seen, self.code or self.toml)


@dataclass(frozen=True, slots=True)
class Parts:
    call: Declaration
    """Of `rules_workflow`. It is open and empty when `run_turn` can't be read."""
    config: ConfigFile
    name: str | None
    rules: Homes
    policies: Homes
    programs: list[Declaration | Unread]
    tools: list[object]
    agents: dict[str | Unread, tuple[object, Location]]


def gather(server: Declaration, config: ConfigFile) -> Parts | None:
    """`None` if `run_turn` is known to be no workflow."""
    call = server.get("run_turn")
    if call is UNREAD:
        call = Declaration("rules_workflow", server.place("run_turn"), open=True)
    if not isinstance(call, Declaration) or call.kind != "rules_workflow":
        return None
    name = stated if isinstance(stated := call.get("name"), str) else None
    programs = _in_code(listed(call.get("programs", [])), "AgenticExecutor")
    for key, table in config.entries("agentic").items():
        program = config.declared("AgenticExecutor", table, "agentic", key)
        if (stated_gate := program.settings.get(GATE)) is not None:
            gate = config.declared("CompletionGate", stated_gate, "agentic", key, GATE)
            program = replace(program, settings={**program.settings, GATE: gate})
        programs.append(replace(program, positional=(key,)))
    policy = call.get("verification")
    return Parts(
        call,
        config,
        name,
        Homes(_in_code(listed(call.get("rules", [])), "Rule"), _rules(config, name)),
        Homes(
            _in_code([] if policy is None else [policy], "VerificationLoop"),
            _policies(config, name),
        ),
        [*programs, UNREAD] if _hides(config, "agentic") else programs,
        listed(call.get("tools", [])),
        _agents(server, config),
    )


def listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [UNREAD]


def declarations(values: list[Declaration | Unread]) -> list[Declaration]:
    return [each for each in values if isinstance(each, Declaration)]


def name_of(value: object) -> str | None:
    """Of a program, a tool or an alias."""
    if isinstance(value, Declaration):
        value = value.positional[0] if value.positional else value.get("name")
    if isinstance(value, Code):
        return value.name
    return value if isinstance(value, str) else None


def children_of(program: Declaration) -> list[object]:
    agents = program.get("agents", [])
    return list(agents) if isinstance(agents, dict) else listed(agents)


def gate_of(program: Declaration) -> Declaration | Unread | None:
    gate = program.get(GATE)
    return None if gate is None else _in_code([gate], "CompletionGate")[0]


def hooks_of(parts: Parts) -> list[object]:
    return listed(parts.call.get("hooks", []))


def _in_code(values: list[object], kind: str) -> list[Declaration | Unread]:
    return [it if isinstance(it, Declaration) and it.kind == kind else UNREAD for it in values]


def _hides(config: ConfigFile, table: str) -> bool:
    return bool(config.unread) or not isinstance(config.document.get(table, {}), dict)


def _rules(config: ConfigFile, name: str | None) -> list[Declaration | Unread]:
    tables = config.entries("rules").get(name or "", [])
    if name is None or _hides(config, "rules") or not isinstance(tables, list):
        return [UNREAD] if config.entries("rules") or _hides(config, "rules") else []
    return [config.declared("Rule", it, "rules", name, at) for at, it in enumerate(tables)]


def _policies(config: ConfigFile, name: str | None) -> list[Declaration | Unread]:
    tables = config.entries("verification")
    if name is not None and name in tables:
        return [config.declared("VerificationLoop", tables[name], "verification", name)]
    return [UNREAD] if _hides(config, "verification") or (name is None and tables) else []


def _agents(server: Declaration, config: ConfigFile) -> dict[str | Unread, tuple[object, Location]]:
    found: dict[str | Unread, tuple[object, Location]] = {
        alias: (target, config.place("agents", alias))
        for alias, target in config.entries("agents").items()
    }
    given = server.get("agents")
    in_code = {} if given is None else given if isinstance(given, dict) else {UNREAD: UNREAD}
    if _hides(config, "agents"):
        in_code = {**in_code, UNREAD: UNREAD}
    return found | {alias: (it, server.place("agents")) for alias, it in in_code.items()}
