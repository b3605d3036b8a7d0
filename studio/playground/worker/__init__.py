"""The child process that runs a project's code. It needs only pydantic and LangGraph."""
