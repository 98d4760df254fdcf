"""ADK evalsets and plain tables as cases, and cases as ADK evalsets.

Nothing here imports ADK, whose own models take seconds to import and keep far more of a file
than an exam needs. The tests hold this package to ADK's loader.
"""

from evalkit.evalsets.overlap import check_apart
from evalkit.evalsets.reading import read_cases, read_evalset, read_file
from evalkit.evalsets.record import Record, Shape
from evalkit.evalsets.writing import to_evalset

__all__ = [
    "Record",
    "Shape",
    "check_apart",
    "read_cases",
    "read_evalset",
    "read_file",
    "to_evalset",
]
