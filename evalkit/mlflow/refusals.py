"""Sends a run to MLflow part by part, so that one that is refused costs no other."""

import re
from collections.abc import Callable
from typing import ParamSpec

from mlflow.exceptions import MlflowException

from evalkit._util.errors import BadInput, Halt, describe
from evalkit._util.redaction import redact

P = ParamSpec("P")

LONGEST_CAUSE = 200
_MAY_PASS = (401, 408, 429)


class Parts:
    def __init__(self, check_server: Callable[[], object]) -> None:
        """`check_server` raises if the server is down, when no other part is worth a try."""
        self._check_server = check_server
        self._refused: dict[str, str] = {}
        self._failed: dict[str, str] = {}

    def send(
        self, part: str, upload: Callable[P, object], *args: P.args, **kwargs: P.kwargs
    ) -> None:
        """`part` is its name in a message, as in "the traces"."""
        if part in self._failed:  # each further try could take a whole timeout
            return
        try:
            upload(*args, **kwargs)
        except Exception as error:
            if _is_refusal(error):
                self.skip(part, _explain(error))
            else:
                self._check_server()
                self._failed[part] = _explain(error)

    def skip(self, part: str, cause: str) -> None:
        self._refused.setdefault(part, cause)

    def list_skipped(self) -> list[str]:
        causes = self._refused | self._failed
        return [f"MLflow lacks {part}: {cause}" for part, cause in causes.items()]

    def raise_if_failed(self) -> None:
        """For the parts that another upload may mend."""
        if self._failed:
            cause = next(iter(self._failed.values()))
            raise Halt(f"it lacks {', '.join(self._failed)} ({cause})")


def _is_refusal(error: Exception) -> bool:
    """Whether the same upload would fail again."""
    if not isinstance(error, MlflowException):
        return isinstance(error, BadInput | NotImplementedError)
    # MLflow takes a status that it has no name for, such as a proxy's 413, for a 500.
    quoted = re.search(r"failed with error code (\d{3})", error.message)
    status = int(quoted[1] if quoted else error.get_http_status_code())  # type: ignore[no-untyped-call]
    return status == 501 or (400 <= status < 500 and status not in _MAY_PASS)


def _explain(error: Exception) -> str:
    text = redact(str(error)) if isinstance(error, MlflowException | BadInput) else describe(error)
    return " ".join(text.split())[:LONGEST_CAUSE]
