"""Judging the judges: how well each agrees with the truth, and with itself."""

from evalkit.calibration.vouching import cautions

__all__ = ["cautions"]
