import base64
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studio.runtime import validate_verification_request
from studio.runtime.serving.parts import Content
from studio.runtime.verification.projection import Evidence, content_digest, project_request
from tests.runtime.verification.samples import fits, request

BLOB = base64.b64encode(random.Random(1).randbytes(300)).decode()
WRAPPED = base64.encodebytes(random.Random(2).randbytes(301)).decode().strip()


def project(candidate, asked=None, evidence=()):
    ids = {"policy_id": "p", "agentic_program": "a"}
    asked = asked or Content("When?")
    return project_request(**ids, request=asked, candidate=candidate, evidence=evidence)


@pytest.mark.parametrize(
    ("text", "shown", "is_cut"),
    [
        ("See https://a.example/x?key=1.", "See [url].", False),
        ("[It](HTTP://a.example/a_(b)), www.a.example/x", "[It]([url]), [url]", False),
        ("s3://bucket/key를 보세요", "[url]를 보세요", False),
        (f"A data:image/png;base64,{BLOB} B", "A [url] B", True),
        (f"A {BLOB} B", "A [base64] B", True),
        (f"A\n{WRAPPED}\nB", "A\n[base64]\nB", True),
        ("-" * 120, "-" * 120, False),
        ("/".join(["some_folder"] * 12), "/".join(["some_folder"] * 12), False),
        ("가" * 2000, "가" * 2000, False),
        ("가" * 2001, "가" * 1999 + "…", True),
    ],
    ids=range(10),
)
def test_text_loses_urls_and_base64_and_a_cut_is_reported(text, shown, is_cut):
    sent, truncated = project(Content(text), Content(text))
    assert (sent["candidate"]["text"], sent["request"]["text"], truncated) == (shown, shown, is_cut)


RAW = "raw raw_text rawBody OCR ocr_text content fileContent bytes image_base64 원문"
SECRET = "password apiKey X-API-Key client_secret Authorization accessToken credentials 비밀번호"


@pytest.mark.parametrize("key", [*RAW.split(), *SECRET.split()])
def test_raw_and_credential_keys_are_withheld_wherever_they_are(key):
    part = {"total": 3, "rows": [{key: "private"}]}
    sent = request(part, request=part, evidence={"data": part, "text": json.dumps(part)})
    assert "private" not in json.dumps(sent)
    assert sent["candidate"]["data"] == [{"total": 3, "rows": [{}]}]
    assert project(Content("", (part,))).truncated


def test_keys_that_only_describe_such_a_thing_stay():
    part = {"content_type": "pdf", "size_bytes": 7, "author": "Ops", "token_count": 3, "draw": "x"}
    part |= {"암호화폐": "BTC", "auth_date": "today", "name": "Secret Garden Tea", "value": 2500}
    sent, truncated = project(Content("", (part,)))
    assert (sent["candidate"]["data"], truncated) == ([part], False)


def test_a_file_is_sent_as_a_reference():
    files = (
        {"filename": "C:\\private\\a.pdf", "media_type": "application/pdf", "base64": BLOB},
        {"url": "https://private.example/b"},
    )
    sent, truncated = project(Content("", (), files))
    assert sent["candidate"]["files"] == [
        {"source": "inline", "filename": "a.pdf", "mediaType": "application/pdf", "sizeBytes": 300},
        {"source": "url"},
    ]
    assert truncated


def test_a_large_turn_shrinks_and_keeps_the_answer_its_total_and_some_evidence():
    big = Content("🙂" * 5000, ({"items": [{"note": "가" * 900}] * 25, "total": 42},) * 13)
    sent, truncated = project(big, big, [Evidence(f"e{n}", big) for n in range(17)])
    assert truncated
    assert len(sent["candidate"]["text"]) == 2000
    assert sent["candidate"]["data"][0]["total"] == 42
    assert sent["evidence"][0]["digest"] == sent["candidate"]["digest"] == content_digest(big)


def test_the_digest_is_of_the_whole_and_survives_the_wire():
    assert content_digest(Content("a" * 3000 + "b")) != content_digest(Content("a" * 3000 + "c"))
    twins = ({"a": 3, "b": 1}, {"b": 1.0, "a": 3.0})
    assert len({content_digest(Content("", (part,))) for part in twins}) == 1


TEXTS = st.builds(str.__mul__, st.text(max_size=6), st.sampled_from([1, 1, 400]))
VALUES = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS,
    lambda inner: (
        st.builds(list.__mul__, st.lists(inner, max_size=2), st.sampled_from([1, 11]))
        | st.dictionaries(TEXTS, inner, max_size=3)
    ),
    max_leaves=3,
)
PARTS = st.lists(st.dictionaries(TEXTS, VALUES, max_size=2), max_size=2).map(tuple)
CONTENTS = st.builds(Content, TEXTS, st.builds(tuple.__mul__, PARTS, st.sampled_from([1, 7])))


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(CONTENTS, CONTENTS, st.sampled_from([0, 1, 17]))
def test_any_turn_gives_a_valid_request(candidate, asked, results):
    sent, truncated = project(candidate, asked, [Evidence("tool", asked)] * results)
    assert validate_verification_request(json.loads(json.dumps(sent))) == sent
    assert fits("request", sent)
    assert truncated or len(sent["candidate"]["data"]) == len(candidate.data)
