"""Why the durable store can't be used."""


class StoreError(Exception):
    """The store can't be opened. The message says why, and quotes no password."""


class Fenced(StoreError):
    """This worker has lost its place in the store, and others may have taken over its work."""
