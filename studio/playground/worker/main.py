"""The worker's life: greet, perhaps wait as a spare, do one piece of work, report, exit."""

import asyncio
import os
import sys
from contextlib import suppress
from pathlib import Path

from studio.playground.importing import lasting_imports
from studio.playground.protocol import (
    LEVEL,
    VERSION,
    Dataset,
    Ended,
    Event,
    Hello,
    Imported,
    JudgeTest,
    Preload,
    Rescore,
    Trial,
)
from studio.playground.worker.channel import Channel
from studio.playground.worker.code import ProjectCode
from studio.playground.worker.libraries import Libraries, Outdated
from studio.playground.worker.position import report_position
from studio.runtime.tracing.settings import keep_traces_local

_MODEL_CLIENT = "openai.resources.chat"


def main() -> None:
    keep_traces_local()
    channel = Channel()
    channel.send(Hello(VERSION, LEVEL))
    last_word = _work(channel)
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    channel.send(last_word)
    # A thread that the project left running must not keep the run open.
    os._exit(0)


def _work(channel: Channel) -> Event:
    code = ProjectCode(Path.cwd())
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    try:
        # Before the project is on the path, where a file of its own could pass for a library.
        with lasting_imports():
            from studio.playground.worker.execution import Execution
            from studio.playground.worker.loading import import_entry, import_file
            from studio.playground.worker.prints import attribute_prints
            from studio.playground.worker.trial import try_policy

        libraries = Libraries()
        while isinstance(order := channel.receive(), Preload):
            libraries.preload(order.libraries)
        code = ProjectCode(Path(order.root))
        libraries.require_current(code.root, order.import_roots)
        code.take_over_imports(order.import_roots, channel.send)
        if isinstance(order, Dataset):
            from studio.playground.worker.cases.hosting import host_cases

            host_cases(order, code, channel, loop)
        report_position(code, loop, channel.send)
        if isinstance(order, Trial):
            code.use_draft(order.file, order.draft)
            policy = import_file(order.root, order.import_roots, order.file)
            libraries.require_same_variables()
            return loop.run_until_complete(try_policy(policy, order.samples, code, channel.send))
        if isinstance(order, Rescore):
            from studio.playground.worker.rescoring import rescore

            module = import_file(order.root, order.import_roots, order.file)
            libraries.require_same_variables()
            return loop.run_until_complete(rescore(module, order, code, channel.send))
        if isinstance(order, JudgeTest):
            from studio.playground.worker.judges import try_judges

            file = order.policy
            judged = import_file(order.root, order.import_roots, file) if file else None
            libraries.require_same_variables()
            return loop.run_until_complete(try_judges(judged, code, channel.send))
        attribute_prints(channel.send)
        # Outside the loop, as a module may call `asyncio.run` while it is imported.
        entry = import_entry(order)
        libraries.require_same_variables()
        loaded = libraries.loaded()
        channel.send(Imported(loaded))
        ended = Execution(order, code, channel.send).run(entry, loop)
        # A judge or a controller imports it at its first call, which a spare worker can do ahead.
        if {"openai", "studio.runtime.evaluation.judging.judge"} & sys.modules.keys():
            channel.send(Imported((*loaded, _MODEL_CLIENT)))
        return ended
    except Outdated as outdated:
        return outdated.event
    except BaseException as error:
        return Ended("failed", failure=code.failure(error))
