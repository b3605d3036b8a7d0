import pytest

from studio.playground.inputs import can_chat, controls_of
from studio.workspace.survey import survey_project


def graph_with(make_project, fields, arguments="State"):
    source = f"""\
from langgraph.graph import START, MessagesState, StateGraph
class Narrow(TypedDict):
    question: str
class State(TypedDict):
    {fields}
graph = StateGraph({arguments}).add_node("a", print).add_edge(START, "a").compile()
"""
    return survey_project(make_project({"app/graph.py": source})).flow().graph


@pytest.mark.parametrize(
    ("annotation", "kind", "choices"),
    [
        ("str | None", "text", ()),
        ("'typing.Optional[int]'", "integer", ()),
        ("NotRequired[Annotated[Union[None, float], add]]", "number", ()),
        ("bool", "choice", ("true", "false")),
        ("Literal['예', 2, None]", "choice", ('"예"', "2", "null")),
        ("Annotated[list[str], operator.add]", "lines", ()),
        ("list[Doc]", "json", ()),
        ("Literal[Mode.FAST]", "any", ()),
        ("str | int", "any", ()),
        ("Alias", "any", ()),
    ],
)
def test_a_fields_annotation_chooses_its_control(make_project, annotation, kind, choices):
    (control,) = controls_of(graph_with(make_project, f"field: {annotation}"))
    assert (control.kind, control.choices) == (kind, choices)


@pytest.mark.parametrize(
    ("arguments", "names", "chats"),
    [
        ("State", ["messages", "topic"], True),
        ("State, input_schema=Narrow", ["question"], False),
        ("MessagesState", ["messages"], True),
        ("dict", [], True),
    ],
)
def test_the_form_is_that_of_the_input_schema(make_project, arguments, names, chats):
    graph = graph_with(make_project, "topic: str; messages: list", arguments)
    assert ([control.name for control in controls_of(graph)], can_chat(graph)) == (names, chats)


def test_enums_aliases_defaults_and_required_fields_are_read(make_project):
    files = {
        "app/kinds.py": "import enum\nclass Tier(str, enum.Enum):\n    A = 'gold'\n    B = '은'\n",
        "app/graph.py": """\
            from typing import Literal, Optional
            from langgraph.graph import START, StateGraph
            from pydantic import BaseModel, Field
            from app.kinds import Tier
            Tone = Literal["dry", "warm"]
            class State(BaseModel):
                tier: Tier
                tone: Optional[Tone] = "dry"
                rounds: int = Field(3, gt=0)
                notes: list[Tone] = Field(default_factory=list)
            graph = StateGraph(State).add_node("a", print).add_edge(START, "a").compile()
            """,
    }
    controls = controls_of(survey_project(make_project(files)).flow().graph)
    assert [(c.kind, c.choices, c.default, c.required) for c in controls] == [
        ("choice", ('"gold"', '"은"'), None, True),
        ("choice", ('"dry"', '"warm"'), "'dry'", False),
        ("integer", (), "3", False),
        ("json", (), None, False),
    ]
