"""One-node flows around a harness, and generators that say what they are told to."""

from typing import Any, TypedDict

from langgraph.graph import START, MessagesState, StateGraph

from studio.runtime.evaluation import evaluator
from studio.runtime.flow import Criterion, harnessed

THREAD = {"configurable": {"thread_id": "t"}}
NEVER_HOLDS = {"on_exhausted": "fail", "on_bypassed": "fail"}
ASKED = {"question": "When does it come?"}
CHAT = {"messages": [("user", "When does it come?")]}


class State(TypedDict, total=False):
    question: str
    answer: Any
    passages: list
    secret: str
    record: dict


class Chat(MessagesState):
    record: dict


@evaluator("names_a_day", threshold=1.0)
def names_a_day(context):
    return "Friday" in context.output_text


DAY = Criterion("day", "It names a day.", required=True, strategy=names_a_day)
CLEAR = Criterion("clear", "It is easy to follow.")


class Writer:
    """Gives each answer in turn, and then the last again."""

    def __init__(self, *answers, key="answer"):
        self.answers, self.key, self.states = answers, key, []

    def __call__(self, state):
        self.states.append(state)
        answer = self.answers[min(len(self.states), len(self.answers)) - 1]
        if isinstance(answer, Exception):
            raise answer
        return {self.key: answer}


def flow(generate, saver=None, **settings):
    usual = {"criteria": [DAY], "input_key": "question", "output_key": "answer"}
    return _compiled(State, generate, saver, usual | settings)


def chat(generate, saver=None, **settings):
    return _compiled(Chat, generate, saver, {"criteria": [DAY]} | settings)


def _compiled(state, generate, saver, settings):
    node = harnessed(
        generate, **{"record_key": "record"} | ({} if saver else NEVER_HOLDS) | settings
    )
    return StateGraph(state).add_node("write", node).add_edge(START, "write").compile(saver)


def marks(**scores):
    """A judge's reply."""
    listed = {name: {"score": score, "reason": f"Why {name}."} for name, score in scores.items()}
    return {"scores": listed, "reason": "On the whole."}
