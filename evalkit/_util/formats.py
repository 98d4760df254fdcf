"""Reading back a file that evalkit wrote with a format version."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from evalkit._util.errors import BadInput
from evalkit._util.files import read_data

Stored = TypeVar("Stored", bound=BaseModel)


def read_stored(path: Path, model: type[Stored], what: str, *, refusal: str) -> Stored:
    """For a file among the user's own. `refusal` is the message for one of another shape."""
    return _validate(read_data(path, what), path, model, refusal)


def read_run_file(path: Path, model: type[Stored], what: str, *, refusal: str) -> Stored:
    """For a JSON file in a run folder, whose reader is spared the 30 MB of chardet."""
    try:
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise BadInput(f"Cannot read {what} at {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: not valid JSON ({error}).") from None
    return _validate(data, path, model, refusal)


def _validate(data: object, path: Path, model: type[Stored], refusal: str) -> Stored:
    """The default of the model's `format` field is the version that can be read."""
    known = model.model_fields["format"].default
    if isinstance(data, dict) and data.get("format", known) != known:
        raise BadInput(f"{path} has format {data['format']}. Upgrade evalkit to read it.")
    try:
        return model.model_validate(data)
    except ValidationError:
        raise BadInput(refusal) from None
