"""Running a flow in a child process, and what is recorded of it."""
