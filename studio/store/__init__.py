"""The local database in a project's `.studio/`: file history, runs and scores."""
