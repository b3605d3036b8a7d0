import json

import pytest

from studio.runtime import validate_verification_request
from studio.runtime.verification import VerificationContractError
from studio.runtime.verification.fields import canonical_bytes
from tests.runtime.verification.samples import MISSING, changed, fits, request

VALID = request()
EVIDENCE = VALID["evidence"][0]


def nested(levels):
    return {"a": nested(levels - 1) if levels > 1 else 1}


@pytest.mark.parametrize(
    ("path", "limit", "of_size"),
    [
        ("policyId", 256, "가".__mul__),
        ("agenticProgram", 128, "가".__mul__),
        ("request.text", 2000, "🙂".__mul__),
        ("candidate.text", 2000, "가".__mul__),
        *(
            (f"{side}.{parts}", 12, [{}].__mul__)
            for side in ("request", "candidate")
            for parts in ("data", "files")
        ),
        ("candidate.taskState", 64, "a".__mul__),
        ("evidence", 16, [EVIDENCE].__mul__),
        ("evidence.0.id", 128, "a".__mul__),
        ("evidence.0.summary", 500, "a".__mul__),
        ("evidence.0.schemas", 12, ["a"].__mul__),
        ("evidence.0.schemas.0", 256, "a".__mul__),
        ("candidate.data", 5, lambda size: [nested(size)]),
        ("candidate.data", 1000, lambda size: [{"a": ["x" * size]}]),
        ("candidate.data", 1000, lambda size: [{"x" * size: 1}]),
        ("request.files", 20, lambda size: [{"a": [1] * size}]),
        ("request.data", 40, lambda size: [dict.fromkeys(map(str, range(size)))]),
    ],
)
def test_the_validator_and_the_schema_take_a_limit_and_refuse_one_more(path, limit, of_size):
    full, over = (changed(VALID, path, of_size(size)) for size in (limit, limit + 1))
    assert validate_verification_request(full) == full
    with pytest.raises(VerificationContractError, match=path.partition(".")[0]):
        validate_verification_request(over)
    assert (fits("request", full), fits("request", over)) == (True, False)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        *((path, "private") for path in ("more", "request.more", "evidence.0.more", "schema")),
        *((path, MISSING) for path in (*VALID, "candidate.taskState", "evidence.0.digest")),
        ("policyId", ""),
        ("policyId", 7),
        ("agenticProgram", ""),
        ("request.text", None),
        ("request.data", {"private": 1}),
        ("request.data", ["private"]),
        ("candidate.taskState", 1),
        ("candidate.digest", "A" * 64),
        ("candidate.digest", "a" * 64 + "\n"),
        ("evidence.0.digest", "a" * 63),
        ("evidence.0.schemas", "private"),
    ],
)
def test_nothing_is_coerced_or_skipped_and_no_error_quotes_the_request(path, value):
    wrong = changed(VALID, path, value)
    with pytest.raises(VerificationContractError) as refusal:
        validate_verification_request(wrong)
    assert "private" not in str(refusal.value)
    assert not fits("request", wrong)


@pytest.mark.parametrize("value", [b"a", (1,), {1}, {1: 1}, float("nan"), 10**400, "\ud800"])
def test_what_json_cannot_hold_is_refused(value):
    with pytest.raises(VerificationContractError, match=r"candidate\.data\[0\]"):
        validate_verification_request(changed(VALID, "candidate.data", [{"a": value}]))


def test_the_whole_may_have_24_kib_to_the_byte():
    big = changed(VALID, "candidate.data", [{"a": ["가" * 1000] * 7}])
    room = 24 * 1024 - canonical_bytes(changed(big, "request.text", ""))
    text = "가" * (room // 3) + "a" * (room % 3)
    assert validate_verification_request(changed(big, "request.text", text))
    with pytest.raises(VerificationContractError, match="24,576 bytes"):
        validate_verification_request(changed(big, "request.text", text + "a"))


def test_a_part_that_is_huge_by_sharing_or_holds_itself_is_refused():
    shared, looped = 1, {}
    for _ in range(5):
        shared = dict.fromkeys(map(str, range(40)), shared)
    looped["a"] = looped
    for part, fault in ((shared, "24,576 bytes"), (looped, "5 levels")):
        with pytest.raises(VerificationContractError, match=fault):
            validate_verification_request(changed(VALID, "candidate.data", [part]))


def test_the_copy_shares_nothing():
    given = changed(changed(VALID, "candidate.data", [{"a": [1]}]), "candidate.taskState", None)
    before = json.dumps(given)
    copy = validate_verification_request(given)
    copy["candidate"]["data"][0]["a"].clear()
    copy["evidence"][0]["schemas"].clear()
    assert json.dumps(given) == before


def test_the_contracts_load_when_first_used_and_need_no_library(python):
    printed = python("""
        import sys, studio.runtime as runtime
        print(any("verification" in name for name in sys.modules))
        runtime.validate_verification_request, runtime.VERIFICATION_DECISION_SCHEMA
        print({"a2a", "langgraph", "openai", "pydantic"} & set(sys.modules))
    """)
    assert printed.split() == ["False", "set()"]
