"""The store's one error, importable without loading SQLAlchemy."""


class StoreError(Exception):
    """The local database can't be used. The message says why, and what to do."""
