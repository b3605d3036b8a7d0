"""The projects that Studio writes for its users to keep."""
