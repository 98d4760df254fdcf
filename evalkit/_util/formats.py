"""Reading back a file that evalkit wrote with a format version."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from evalkit._util.errors import BadInput
from evalkit._util.files import read_data

Stored = TypeVar("Stored", bound=BaseModel)


def read_stored(path: Path, model: type[Stored], what: str, *, refusal: str) -> Stored:
    """The default of the model's `format` field is the version that can be read.

    `refusal` is the message for a file of another shape.
    """
    data, known = read_data(path, what), model.model_fields["format"].default
    if isinstance(data, dict) and data.get("format", known) != known:
        raise BadInput(f"{path} has format {data['format']}. Upgrade evalkit to read it.")
    try:
        return model.model_validate(data)
    except ValidationError:
        raise BadInput(refusal) from None
