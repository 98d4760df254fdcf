"""Public helpers for any plugin: typed options, users' files, messages, a simulator's briefs."""

from evalkit._util.digest import digest
from evalkit._util.errors import suggest
from evalkit._util.files import detect_encoding, is_comment, read_data, read_text, unfenced
from evalkit._util.options import Fraction, Names, Options, UserPath, validated
from evalkit._util.phrases import listed
from evalkit._util.terminal import warn
from evalkit.config.models import DEFAULT_MODEL
from evalkit.parts.prompts import CoachBrief, GraderBrief, Mark, Marks
from evalkit.parts.task import EXAM_KEYS

__all__ = [
    "DEFAULT_MODEL", "EXAM_KEYS", "CoachBrief", "Fraction", "GraderBrief", "Mark", "Marks", "Names",
    "Options", "UserPath", "detect_encoding", "digest", "is_comment", "listed", "read_data",
    "read_text", "suggest", "unfenced", "validated", "warn",
]  # fmt: skip
