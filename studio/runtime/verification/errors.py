"""The one error of the verification contracts."""


class VerificationContractError(ValueError):
    """A request, decision or event breaks its contract. The message quotes none of it."""
