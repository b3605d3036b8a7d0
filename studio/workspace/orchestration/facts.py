"""What is known of a workflow. `None` is a value that isn't known, unless a field says more."""

from dataclasses import dataclass
from typing import Literal

from graph_ir import Diagnostic, Location


@dataclass(frozen=True, slots=True)
class Route:
    location: Location
    kind: Literal["program", "agent"] | None
    target: str | None
    conditions: tuple[str, ...] | None
    """In words. With none, the route takes every request."""
    read_only: bool | None = False
    """Of an agent. A program's is found tool by tool."""
    reachable: bool = True
    """False only when an earlier route is known to take every request."""
    implied: bool = False
    """Whether no rule states it: a workflow's only program takes every request."""


@dataclass(frozen=True, slots=True)
class Capability:
    """Something that a program's controller may call."""

    kind: Literal["tool", "agent"]
    name: str | None
    read_only: bool | None
    location: Location


@dataclass(frozen=True, slots=True)
class Hook:
    point: str
    """`pre_verify`, `post_verify` or `stop`."""
    name: str | None
    location: Location


@dataclass(frozen=True, slots=True)
class Gate:
    location: Location
    judgment_engine: str | None
    max_revisions: int | None
    requirements: tuple[str, ...] | None
    required_actions: tuple[str, ...] | None
    personal_sources: tuple[str, ...] | None
    hooks: tuple[Hook, ...]
    """Those that it has, or may have."""
    places: tuple[tuple[str, Location], ...]

    def place(self, setting: str) -> Location:
        return dict(self.places).get(setting, self.location)

    def hook(self, point: str) -> Hook | None:
        return next((each for each in self.hooks if each.point == point), None)


@dataclass(frozen=True, slots=True)
class Program:
    name: str | None
    location: Location
    capabilities: tuple[Capability, ...]
    max_steps: int | None
    max_tool_calls: int | None
    limits: tuple[tuple[str, float | None], ...] = ()
    """Those on time, cost and failures that it states."""
    gate: Gate | None = None
    """`None` also when it has none."""


@dataclass(frozen=True, slots=True)
class Child:
    alias: str
    target: str | None
    location: Location


@dataclass(frozen=True, slots=True)
class Policy:
    source: Literal["toml", "code"]
    location: Location
    mode: str | None
    evaluator: str | None
    policy_id: str | None
    agentic_programs: tuple[str, ...] | None
    max_revisions: int | None
    on_truncated: str | None
    places: tuple[tuple[str, Location], ...]

    def place(self, setting: str) -> Location:
        return dict(self.places).get(setting, self.location)


@dataclass(frozen=True, slots=True)
class Workflow:
    name: str | None
    location: Location
    config_file: str | None
    """Its TOML, or where one would be read from if there were one."""
    has_config: bool
    routes: tuple[Route, ...]
    programs: tuple[Program, ...]
    agents: tuple[Child, ...]
    policy: Policy | None
    """`None` also when it has none."""
    unknown: tuple[str, ...]
    """Which of `name`, `routes`, `programs`, `agents`, `verification` and `completion_gate` may
    lack something."""
    locked: Diagnostic | None
    """Why the mode can't be switched, if a policy exists or may exist."""

    @property
    def mode(self) -> str:
        """One of the policy's modes, `none` without a policy, or `unknown`."""
        if self.policy:
            return self.policy.mode or "unknown"
        return "unknown" if "verification" in self.unknown else "none"

    @property
    def standing(self) -> str:
        """Its mode, or `gated` if it has completion gates and no policy."""
        return "gated" if self.mode == "none" and self.gated else self.mode

    @property
    def is_switchable(self) -> bool:
        return self.policy is not None and self.locked is None

    @property
    def gated(self) -> tuple[Program, ...]:
        return tuple(each for each in self.programs if each.gate)

    @property
    def is_all_gated(self) -> bool:
        """Then a policy would have no program to cover."""
        is_whole = self.mode == "none" and "programs" not in self.unknown
        return is_whole and 0 < len(self.gated) == len(self.programs)

    def verifies(self, program: Program) -> bool:
        covered = self.policy.agentic_programs if self.policy else None
        return self.mode in ("observe", "enforce") and program.name in (covered or ())

    def first_policy(self, evaluator: str) -> str:
        """A table to paste into the TOML, which covers each program that a route reaches."""
        from tomlkit import dumps  # Only a page needs it.

        reached = (it.target for it in self.routes if it.reachable and it.kind == "program")
        gated = [each.name for each in self.gated]
        free = [name for name in dict.fromkeys(reached) if name not in gated]
        policy = {
            "mode": "observe",
            "evaluator": evaluator,
            "policy_id": "answer-quality-v1",
            "agentic_programs": free or ["PROGRAM"],
        }
        return dumps({"verification": {self.name or "WORKFLOW": policy}})

    def child(self, alias: str | None) -> Child | None:
        return next((each for each in self.agents if each.alias == alias), None)
