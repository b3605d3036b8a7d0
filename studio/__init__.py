"""Flow Eval Studio: a local IDE for the quality of LLM flows."""
