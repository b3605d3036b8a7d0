"""Why the durable store can't be used."""


class StoreError(Exception):
    """The store can't be opened. The message says why, and quotes no password."""
