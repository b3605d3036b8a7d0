"""An orchestrator's workflow, as its code and its TOML state it."""
