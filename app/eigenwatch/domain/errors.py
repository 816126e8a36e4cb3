"""What can go wrong, in the user's terms. A message names the cause, the place and the remedy."""

from typing import TypeVar

E = TypeVar("E", bound=Exception)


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


def detached(error: E) -> E:
    """A refusal that is kept or answered, without its traceback and causes.

    Those refer to frames that refer to the error, so the refused body would stay until a garbage collection.
    """
    cause = error.__cause__ or error.__context__
    error.__traceback__ = error.__cause__ = error.__context__ = None
    if isinstance(cause, Exception):
        detached(cause)
    return error
