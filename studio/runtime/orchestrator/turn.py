"""What `run_turn` is given, and running it as an agent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from studio.runtime.evaluation.outputs import ObservedAgentCallResult, Part
from studio.runtime.serving.agents import Agent, checked_entry, returned_by
from studio.runtime.serving.answers import turn_end
from studio.runtime.serving.call_errors import AgentCallError, AgentFailedError
from studio.runtime.serving.client import AgentClient
from studio.runtime.serving.turns import AgentRequest, InputRequired, OnToken, TurnEnd


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn(AgentRequest):
    """The caller's message, and the way to the child agents."""

    agents: Mapping[str, AgentClient] = field(default_factory=dict)
    waiting: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The aliases of children that have asked a question, with their task and context ids."""

    async def call(
        self,
        alias: str,
        text: str | None = None,
        *,
        data: Part | Sequence[Part] | None = None,
        files: Part | Sequence[Part] | None = None,
        context_id: str | None = None,
    ) -> ObservedAgentCallResult:
        """Call a child, or reply to it if it is waiting. With no message, pass on the caller's."""
        if alias not in self.agents:
            known = ", ".join(self.agents) or "none"
            raise LookupError(
                f"No child agent is called {alias!r}. There are: {known}. "
                "Add it to agents=, or to [agents] in orchestrator.toml."
            )
        if text is None and data is None and files is None:
            text, data, files = self.text, self.data, self.files
        task_id, context_id = self.waiting.get(alias, (None, context_id))
        try:
            call = await self.agents[alias].observed_call(
                text or "",
                name=f"agent:{alias}",
                data=data or (),
                files=files or (),
                context_id=context_id,
                task_id=task_id,
            )
        except AgentCallError as error:
            if task_id and (isinstance(error, AgentFailedError) or not error.retryable):
                self.waiting.pop(alias, None)
            raise
        result = call.result
        if result.input_required:
            self.waiting[alias] = (result.task_id or "", result.context_id or "")
        elif task_id:
            self.waiting.pop(alias, None)
        return call


class Orchestrator(Agent):
    def __init__(self, run_turn: object, agents: Mapping[str, AgentClient]) -> None:
        if not callable(run_turn):
            raise TypeError(f"run_turn must be a function, not {type(run_turn).__name__}.")
        self._run_turn = checked_entry(run_turn, "run_turn")
        self._agents = agents

    async def take_turn(self, request: AgentRequest, on_token: OnToken | None = None) -> TurnEnd:
        kept: dict[str, Any] = request.state or {}
        given = {each.name: getattr(request, each.name) for each in fields(AgentRequest)}
        given["state"] = kept.get("own")
        turn = Turn(
            **given,
            agents=self._agents,
            waiting={alias: (ids[0], ids[1]) for alias, ids in kept.get("waiting", {}).items()},
        )
        end = turn_end(await returned_by(self._run_turn, turn, on_token))
        if isinstance(end, InputRequired):
            return replace(end, state={"own": end.state, "waiting": turn.waiting})
        return end
