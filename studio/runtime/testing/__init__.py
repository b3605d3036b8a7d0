"""For your tests: a judge on loopback that says what you tell it to."""

from studio.runtime.testing.script import JudgeRequest, ScriptedReply
from studio.runtime.testing.server import ScriptedJudge

__all__ = ["JudgeRequest", "ScriptedJudge", "ScriptedReply"]
