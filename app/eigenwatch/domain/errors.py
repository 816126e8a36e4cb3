"""What can go wrong, in the user's terms. A message names the cause, the place and the remedy."""


class EigenwatchError(Exception):
    """A failure whose message is fit to show to the caller."""


class InvalidError(EigenwatchError):
    """The data or an option cannot be used as given."""


class ClockError(InvalidError):
    """Samples are sound but for their timestamps: some clock is wrong."""


class UnsupportedFormatError(EigenwatchError):
    """The body is in no format that Eigenwatch reads."""


class TooLargeError(EigenwatchError):
    """The request is past a stated limit."""


class UnauthorisedError(EigenwatchError):
    """The caller is unknown."""


class ForbiddenError(EigenwatchError):
    """The caller may not do this."""


class NotFoundError(EigenwatchError):
    """No such monitor, model, alarm or job."""


class ConflictError(EigenwatchError):
    """The request does not fit the present state."""


class UnavailableError(EigenwatchError):
    """The service cannot do this now; the same request may be sent again."""
