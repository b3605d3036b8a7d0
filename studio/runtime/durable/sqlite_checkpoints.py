"""LangGraph's SQLite checkpointer, with its blocking calls on the store's thread."""

from langgraph.checkpoint.sqlite import SqliteSaver

from studio.runtime.durable.checkpoints import ThreadedSaver


class FileSaver(ThreadedSaver, SqliteSaver):
    pass
