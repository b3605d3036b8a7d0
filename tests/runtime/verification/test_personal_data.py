import json

import pytest

from studio.runtime.verification.personal_data import personal_data_in, texts_in


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Write to kim@example.com.", "email"),
        ("메일은 김@예시.example입니다", "email"),
        ("010-1234-5678로 연락하세요", "phone"),
        ("０１０–１２３４–５６７８", "phone"),
        *((each, "phone") for each in ("01012345678", "07012345678", "82-10-1234-5678")),
        *((each, "phone") for each in ("02)123-4567", "(02)1234-5678", "010 - 1234 - 5678")),
        *((each, "phone") for each in ("0505-123-4567", "1.010-1234-5678", "415-555-2671x12")),
        ("2026 4111 1111 1111 1111", "card"),
        ("9001011234568", "national_id"),
        ("ES91 2100 0418 4502 0005 1332 EUR", "iban"),
        ("BE68 5390 0754 7034 BIC GKCCBEBB", "iban"),
        ("Call (415) 555-0100.", "phone"),
        ("+44 20 7946 0958", "phone"),
        ("4111 1111 1111 1111", "card"),
        ("4111111111111111.", "card"),
        ("3782-822463-10005", "card"),
        (json.dumps("주민번호900101-1234567"), "national_id"),
        ("/find?email=kim%40example.com", "email"),
        ("900101-1234567", "national_id"),
        ("078-05-1120", "national_id"),
        ("DE89 3704 0044 0532 0130 00", "iban"),
        (texts_in({"rows": [{"note": "Mail:\nkim@example.com"}]}), "email"),
    ],
)
def test_each_kind_is_found_as_people_write_it(text, kind):
    assert kind in personal_data_in(text)


@pytest.mark.parametrize(
    "text",
    [
        "Order 417 arrives on 2026-12-29 at 10:30, for 1,250,000원.",
        "4111 1111 1111 1112",
        "바코드 8801043014809, +15000000원",
        "+37.5665123, +126.97796919, 256 512 1024, in 2023 2024 2025 2026",
        "logo@2x.png and git@github.com:a/b.git",
        "pi is 3.141592653589793, and the time 1767000000000",
        "pip install langgraph@1.3.6, or ask @support",
        "550e8400-e29b-41d4-a716-446655440000",
        "a" * 200_000 + "1 " * 100_000,
    ],
    ids=lambda text: text[:20],
)
def test_ordinary_numbers_are_not(text):
    assert personal_data_in(text) == ()
