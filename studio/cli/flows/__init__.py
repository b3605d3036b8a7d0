"""The commands that read, change and run a flow."""
