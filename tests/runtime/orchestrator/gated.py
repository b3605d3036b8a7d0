"""A desk whose program has a completion gate, and whose judge is a list of replies."""

import asyncio
import json

from studio.runtime.config import LLMConfig
from studio.runtime.models.completion import ModelReply
from studio.runtime.orchestrator import CompletionGate
from studio.runtime.testing import JudgeRequest
from tests.runtime.orchestrator.desk import Desk, next_in

JUDGE = LLMConfig(model="judge", base_url="http://judge.invalid/v1")


def verdict(*misses, retryable=True):
    reflection = "Name the day." if misses else "Fine."
    fields = {"rubric_misses": misses, "retryable": retryable, "passed": not misses}
    return {"reflection": reflection, **fields}


PASS, FAIL, HOPELESS = verdict(), verdict("incomplete"), verdict("contradicted", retryable=False)
SLOW = object()


class GatedDesk(Desk):
    def __init__(self):
        super().__init__()
        self.rulings, self.heard = [], []
        self.gated()

    def gated(self, program=(), workflow=(), **settings):
        judge = {} if settings.get("judgment_engine") == "jev" else {"judge_llm": JUDGE}
        gate = CompletionGate(**judge | settings)
        self.open(None, program={"completion_gate": gate, **dict(program)}, **dict(workflow))

    async def complete(self, config, messages, json_schema):
        """In the place of the judge's endpoint."""
        self.heard.append(JudgeRequest(config.model, {}, {"messages": messages}))
        if (line := next_in(self.rulings)) is SLOW:
            await asyncio.Event().wait()
        return ModelReply(line if isinstance(line, str) else json.dumps(line))

    async def ask(self, text="Where is order 7?", says=(), rulings=(), **fields):
        self.rulings += rulings
        return await super().ask(text, says, **fields)
