"""The ways in which a call to a model fails."""


class ModelFailure(Exception):
    """The message names the cause, and holds no key."""


class Fault(ModelFailure):
    """The server failed or a budget ran out, so trying again later may mend it."""

    def __init__(self, cause: str, *, lasting: bool = False) -> None:
        super().__init__(cause)
        self.lasting = lasting
        """It holds for the rest of the run, and not for one step alone."""


class Unusable(ModelFailure):
    """The model answered, but with nothing that can be used."""


class Rejected(ModelFailure):
    """The server does not take the request as it was put."""
