"""How a call to another agent goes wrong."""


class AgentCallError(Exception):
    """The other agent gave neither an answer nor a question."""

    retryable = False
    """Whether the same call may succeed later."""
    is_unconfirmed = False
    """Whether the call may have been cut off at work, so that nobody knows what it has done."""


class AgentTimeoutError(AgentCallError, TimeoutError):
    """No answer came in time. The other agent may still be working."""

    retryable = True
    is_unconfirmed = True


class AgentUnavailableError(AgentCallError):
    """It could not be reached, or its server could not take the call just then."""

    retryable = True
    is_unconfirmed = True


class AgentFailedError(AgentCallError):
    """Its task failed, or was rejected or cancelled."""

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        task_id: str | None = None,
        context_id: str | None = None,
        retryable: bool = False,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.task_id = task_id
        self.context_id = context_id
        self.retryable = retryable
        self.is_unconfirmed = code in ("TURN_INTERRUPTED", "SIDE_EFFECT_UNCONFIRMED")


class AgentProtocolError(AgentCallError):
    """It refused the call or its token, or replied with something that is not A2A."""
