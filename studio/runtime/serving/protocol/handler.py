"""A2A's methods, over our tasks.

The SDK's own handler lets two callers resume one task, and keeps a turn's progress in memory.
"""

from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import contextmanager
from typing import NoReturn

from a2a import types as a2a
from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers.request_handler import RequestHandler
from a2a.utils import errors
from a2a.utils.constants import DEFAULT_LIST_TASKS_PAGE_SIZE
from a2a.utils.proto_utils import validate_proto_required_fields
from a2a.utils.task import (
    ListTasksCursor,
    apply_history_length,
    decode_list_tasks_cursor,
    encode_list_tasks_cursor,
    validate_history_length,
    validate_page_size,
)

from studio.runtime.durable.tasks import TaskQuery
from studio.runtime.serving.parts import MAX_DATA_DEPTH, Content, checked_content, plain_json
from studio.runtime.serving.protocol import wire
from studio.runtime.serving.tasks import refusals
from studio.runtime.serving.tasks.draft import Piece
from studio.runtime.serving.tasks.ledger import Arrival
from studio.runtime.serving.tasks.service import Service
from studio.runtime.serving.tasks.task import FINISHED, RUNNING, Said, Task

MAX_ID_CHARS = 256

_ERRORS: dict[type[refusals.Refusal], type[errors.A2AError]] = {
    refusals.UnknownTask: errors.TaskNotFoundError,
    refusals.InvalidMessage: errors.InvalidParamsError,
    refusals.NotNow: errors.UnsupportedOperationError,
    refusals.NotCancelable: errors.TaskNotCancelableError,
    refusals.Unavailable: errors.InternalError,
}


class Handler(RequestHandler):
    def __init__(self, service: Service, *, streams: bool) -> None:
        self._service = service
        self._streams = streams

    async def on_message_send(
        self, params: a2a.SendMessageRequest, context: ServerCallContext
    ) -> a2a.Task:
        with _as_a2a_errors():
            task = await self._service.send(_arrival(params), streaming=False)
            if not params.configuration.return_immediately:
                async for event in self._service.follow(task):
                    task = event if isinstance(event, Task) else task
        return apply_history_length(wire.task_of(task), params.configuration)

    async def on_message_send_stream(
        self, params: a2a.SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        self._require_streaming()
        with _as_a2a_errors():
            task = await self._service.send(_arrival(params), streaming=True)
        updates = _updates(task, self._service.follow(task))
        yield apply_history_length(wire.task_of(task), params.configuration)
        with _as_a2a_errors():
            async for event in updates:
                yield event

    async def on_subscribe_to_task(
        self, params: a2a.SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        self._require_streaming()
        task = await self._task(params.id)
        if task.state in FINISHED:
            raise errors.UnsupportedOperationError(f"The task is {task.state}. Get it instead.")
        updates = _updates(task, self._service.follow(task))
        yield wire.task_of(task)
        with _as_a2a_errors():
            async for event in updates:
                yield event

    async def on_get_task(self, params: a2a.GetTaskRequest, context: ServerCallContext) -> a2a.Task:
        validate_history_length(params)
        return apply_history_length(wire.task_of(await self._task(params.id)), params)

    async def on_cancel_task(
        self, params: a2a.CancelTaskRequest, context: ServerCallContext
    ) -> a2a.Task:
        with _as_a2a_errors():
            return wire.task_of(await self._service.cancel(params.id))

    async def on_list_tasks(
        self, params: a2a.ListTasksRequest, context: ServerCallContext
    ) -> a2a.ListTasksResponse:
        validate_history_length(params)
        size = params.page_size if params.HasField("page_size") else DEFAULT_LIST_TASKS_PAGE_SIZE
        validate_page_size(size)
        with _as_a2a_errors():
            found, total = await self._service.page(_query(params, size + 1))
        page = [apply_history_length(wire.task_of(task), params) for task in found[:size]]
        token = ""
        if len(found) > size:
            last = found[size - 1]
            token = encode_list_tasks_cursor(ListTasksCursor(last.updated_at * 1000, last.id))
        return a2a.ListTasksResponse(
            tasks=page, next_page_token=token, page_size=size, total_size=total
        )

    async def on_get_extended_agent_card(self, params: object, context: object) -> NoReturn:
        raise errors.UnsupportedOperationError("This agent has no extended card.")

    async def _no_push(self, params: object, context: object) -> NoReturn:
        raise errors.PushNotificationNotSupportedError

    on_create_task_push_notification_config = _no_push
    on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_configs = _no_push
    on_delete_task_push_notification_config = _no_push

    async def _task(self, task_id: str) -> Task:
        with _as_a2a_errors():
            return await self._service.get(task_id)

    def _require_streaming(self) -> None:
        if not self._streams:
            raise errors.UnsupportedOperationError("This agent does not stream, as its card says.")


async def _updates(task: Task, turn: AsyncIterator[Piece | Task]) -> AsyncGenerator[Event]:
    drafted = False
    async for event in turn:
        if not isinstance(event, Task):
            drafted = True
            yield wire.answer_event(task, Content(event.text), append=event.continues)
            continue
        # The whole answer replaces the draft. With no answer, the draft is taken back.
        if task.state in RUNNING and (drafted or event.answer is not None):
            answer = Content() if event.answer is None else event.answer
            yield wire.answer_event(event, answer, last=True)
        yield wire.status_event(event)


@contextmanager
def _as_a2a_errors() -> Iterator[None]:
    try:
        yield
    except refusals.Refusal as refusal:
        raise _ERRORS[type(refusal)](str(refusal)) from None


def _arrival(params: a2a.SendMessageRequest) -> Arrival:
    validate_proto_required_fields(params)
    validate_history_length(params.configuration)
    if params.configuration.HasField("task_push_notification_config"):
        raise errors.PushNotificationNotSupportedError
    message = params.message
    if max(map(len, (message.message_id, message.context_id, message.task_id))) > MAX_ID_CHARS:
        raise refusals.InvalidMessage(f"An id may have {MAX_ID_CHARS} characters at most.")
    content = wire.read_parts(message.parts)
    if not content and not message.task_id:
        raise refusals.InvalidMessage("The message has no text, data or file.")
    metadata = wire.read_json(params.metadata) | wire.read_json(message.metadata)
    try:
        plain_json(metadata)
        checked_content("", content.data)
    except ValueError:
        raise refusals.InvalidMessage(
            f"Data and metadata may be nested {MAX_DATA_DEPTH} levels deep at most."
        ) from None
    said = Said("user", message.message_id, content, metadata)
    return Arrival(said, message.task_id, message.context_id)


def _query(params: a2a.ListTasksRequest, limit: int) -> TaskQuery:
    after = None
    if params.page_token:
        cursor = decode_list_tasks_cursor(params.page_token)
        if cursor is None or cursor.timestamp_ns is None or not 0 <= cursor.timestamp_ns < 2**63:
            raise errors.InvalidParamsError("The pageToken is not one that this agent gave.")
        after = (cursor.timestamp_ns // 1000, cursor.task_id)
    states = [ours for ours, theirs in wire.STATES.items() if theirs == params.status]
    return TaskQuery(
        limit,
        params.context_id or None,
        states if params.status else None,
        params.status_timestamp_after.ToMicroseconds(),
        after,
    )
