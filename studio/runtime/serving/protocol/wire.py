"""Our messages and tasks as A2A's, and back."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any

from a2a import types as a2a
from google.protobuf.json_format import MessageToDict, ParseDict

from studio.runtime.serving.parts import Content, as_data_part, narrowed
from studio.runtime.serving.tasks.task import Said, State, Task

ANSWER = "answer"
"""The id and the name of a task's one artifact."""

STATES: Mapping[State, a2a.TaskState] = {
    "working": a2a.TaskState.TASK_STATE_WORKING,
    "scoring": a2a.TaskState.TASK_STATE_WORKING,
    "input_required": a2a.TaskState.TASK_STATE_INPUT_REQUIRED,
    "completed": a2a.TaskState.TASK_STATE_COMPLETED,
    "failed": a2a.TaskState.TASK_STATE_FAILED,
    "canceled": a2a.TaskState.TASK_STATE_CANCELED,
}
_ROLES = {"user": a2a.Role.ROLE_USER, "agent": a2a.Role.ROLE_AGENT}


def read_parts(parts: Iterable[a2a.Part], separator: str = "\n") -> Content:
    texts, data, files = [], [], []
    for part in parts:
        kind = part.WhichOneof("content")
        if kind == "text":
            texts.append(part.text)
        elif kind == "data":
            data.append(dict(as_data_part(read_json(part.data))))
        elif kind is not None:
            about = {"filename": part.filename, "media_type": part.media_type}
            file = {key: value for key, value in about.items() if value}
            body = {"url": part.url} if kind == "url" else {"base64": _encoded(part.raw)}
            files.append(file | body)
    return Content(separator.join(texts), tuple(data), tuple(files))


def read_json(value: Any) -> Any:
    return narrowed(MessageToDict(value))


def message_of(said: Said, task_id: str, context_id: str) -> a2a.Message:
    return a2a.Message(
        message_id=said.id,
        task_id=task_id,
        context_id=context_id,
        role=_ROLES[said.role],
        parts=_parts(said.content),
        metadata=said.metadata or None,
    )


def task_of(task: Task) -> a2a.Task:
    answer = task.answer if task.state == "completed" else None
    return a2a.Task(
        id=task.id,
        context_id=task.context_id,
        status=_status(task),
        artifacts=[] if answer is None else [_artifact(answer)],
        history=[message_of(said, task.id, task.context_id) for said in task.history],
        metadata={"traceId": task.trace_id},
    )


def status_event(task: Task) -> a2a.TaskStatusUpdateEvent:
    return a2a.TaskStatusUpdateEvent(
        task_id=task.id, context_id=task.context_id, status=_status(task)
    )


def answer_event(
    task: Task, content: Content, *, append: bool = False, last: bool = False
) -> a2a.TaskArtifactUpdateEvent:
    return a2a.TaskArtifactUpdateEvent(
        task_id=task.id,
        context_id=task.context_id,
        artifact=_artifact(content),
        append=append,
        last_chunk=last,
    )


def _status(task: Task) -> a2a.TaskStatus:
    remark = message_of(task.remark, task.id, task.context_id) if task.remark else None
    status = a2a.TaskStatus(state=STATES[task.state], message=remark)
    status.timestamp.FromMicroseconds(task.updated_at)
    return status


def _artifact(content: Content) -> a2a.Artifact:
    return a2a.Artifact(artifact_id=ANSWER, name=ANSWER, parts=_parts(content))


def _parts(content: Content) -> list[a2a.Part]:
    others = [ParseDict({"data": part}, a2a.Part()) for part in content.data]
    others += map(_file_part, content.files)
    # A2A allows no message or artifact without a part.
    return [a2a.Part(text=content.text), *others] if content.text or not others else others


def _file_part(file: Mapping[str, str]) -> a2a.Part:
    return a2a.Part(
        url=file.get("url"),
        raw=base64.b64decode(file["base64"]) if "base64" in file else None,
        filename=file.get("filename"),
        media_type=file.get("media_type"),
    )


def _encoded(raw: bytes) -> str:
    return base64.b64encode(raw).decode()
