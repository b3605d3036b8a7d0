"""Why a caller's request changes nothing. Each message is written for that caller."""


class Refusal(Exception):
    pass


class UnknownTask(Refusal):
    def __init__(self) -> None:
        super().__init__("No task has this id. Finished tasks are deleted after a time.")


class InvalidMessage(Refusal):
    pass


class NotNow(Refusal):
    """The task or its conversation takes no message in its present state."""


class NotCancelable(Refusal):
    pass


class Unavailable(Refusal):
    MESSAGE = "The agent can't reach its database. Try again soon, with the same messageId."

    def __init__(self) -> None:
        super().__init__(self.MESSAGE)
