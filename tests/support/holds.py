"""Held answers to fill an inbox with."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from studio.runtime.durable.desks import visitors_desk
from studio.runtime.durable.location import store_at
from studio.runtime.serving.parts import Content
from studio.runtime.verification.review.records import Held, Owner


def held(text="It arrives soon.", **fields):
    usual = {
        "source": "harness",
        "place": "answer",
        "reason": "judge_bypassed",
        "explanation": "The judge gave no verdict.",
        "request": Content("When does it come?"),
        "pending": Content(text),
    }
    return Held(**usual | fields)


def hold(database, review_id, answer=None, **owner):
    desk = visitors_desk(store_at(str(database), "database"), Owner(**owner))
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, desk.hold(review_id, answer or held())).result()
    return desk
