import enum
import json
from collections import UserDict

from hypothesis import given, settings
from hypothesis import strategies as st

from studio.runtime.bounded_json import MAX_BYTES, MAX_ITEMS, TRUNCATED, bounded_mapping


def size(value):
    return len(json.dumps(value, ensure_ascii=False, allow_nan=False).encode())


def test_plain_json_is_kept():
    details = {"수": 3, "ok": True, "none": None, "parts": [0.5, {"a": "😀"}]}
    assert bounded_mapping(details) == details


def test_near_json_is_converted():
    color = enum.Enum("Color", {"RED": "red"}).RED
    assert bounded_mapping(
        {1: (1, 2), None: {3}, color: color, "nan": float("nan"), "lone": "a\ud800"}
    ) == {"1": [1, 2], "null": [3], "red": "red", "nan": None, "lone": "a?"}


def test_other_objects_are_named_by_type_and_never_asked_for_text():
    class Secret:
        def __repr__(self):
            raise AssertionError("asked")

        __str__ = __repr__

    given = {"a": Secret(), Secret(): ValueError("sk-1"), "b": b"sk-1", "c": 10**5000}
    assert bounded_mapping(given) == {
        "a": "[Secret]",
        "[Secret]": "[ValueError]",
        "b": "[bytes]",
        "c": "[int]",
    }


def test_a_container_that_cannot_be_read_is_named_by_type():
    class Closed(UserDict):
        def __iter__(self):
            raise OSError("closed")

    assert bounded_mapping({"rows": Closed()}) == {"rows": "[Closed]"}


def test_a_long_list_is_cut_and_marked():
    assert bounded_mapping({"n": list(range(10**5))})["n"] == [*range(MAX_ITEMS), TRUNCATED]


def test_a_structure_that_holds_itself_many_times_ends_within_the_limit():
    looped = []
    looped.extend([looped] * 100)
    assert size(bounded_mapping({"loop": looped})) <= MAX_BYTES


texts = st.builds(lambda text, times: text * times, st.text(max_size=3), st.integers(0, 3000))
values = st.recursive(
    st.none() | st.floats() | st.integers() | texts,
    lambda inner: (
        st.builds(lambda item, times: [item] * times, inner, st.integers(0, 150))
        | st.dictionaries(texts, inner, max_size=4)
    ),
    max_leaves=10,
)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.dictionaries(texts, values, max_size=4))
def test_any_value_becomes_strict_json_within_the_limit(details):
    assert size(bounded_mapping(details)) <= MAX_BYTES
