"""The steps of the flow. They know nothing about evaluation."""

import re
from typing import Any, Literal

from langchain_core.messages import AIMessage

from app import handbook
from app.state import SupportState

COMPLAINT = re.compile(
    r"\b(unacceptable|angry|broken|complain\w*|manager|human|terrible)\b|화가|불만|파손|상담원|최악",
    re.IGNORECASE,
)
HAND_OFF = {
    "en": "I've passed this to our support team. They will reply within one business day.",
    "ko": "상담원에게 전달했습니다. 영업일 기준 하루 안에 답변드리겠습니다.",
}


def classify(state: SupportState) -> dict[str, Any]:
    question = state["messages"][-1].text
    return {
        "intent": "complaint" if COMPLAINT.search(question) else "question",
        "language": "ko" if handbook.HANGUL.search(question) else "en",
    }


def by_intent(state: SupportState) -> Literal["question", "complaint"]:
    return state["intent"]


def retrieve(state: SupportState) -> dict[str, Any]:
    return {"output_data": handbook.search(state["messages"][-1].text, state["language"])}


def by_result(state: SupportState) -> Literal["found", "nothing"]:
    return "found" if state["output_data"] else "nothing"


def answer(state: SupportState) -> dict[str, Any]:
    best, *others = state["output_data"]
    lines = [f"{best['text']} [{best['title']}]"]
    # These go out uncited, which `citation_coverage` catches. Try citing them too.
    lines += [passage["text"] for passage in others]
    return {"messages": [AIMessage("\n".join(lines))]}


def hand_off(state: SupportState) -> dict[str, Any]:
    return {"messages": [AIMessage(HAND_OFF[state["language"]])]}
