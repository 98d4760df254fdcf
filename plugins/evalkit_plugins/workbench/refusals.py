"""The kinds of `BadInput` that HTTP has a status of its own for."""

from evalkit._util.errors import BadInput


class NotFound(BadInput):
    """Also for what is sealed, which must not be told apart from what is not there."""


class Conflict(BadInput):
    """Another tab came first, and nothing was changed."""


def get_status(error: BadInput) -> int:
    return 404 if isinstance(error, NotFound) else 409 if isinstance(error, Conflict) else 400
