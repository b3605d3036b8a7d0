"""Completion, hover and definitions, by jedi, in a process that can run no project code."""
