"""Judging the judges: how well each agrees with the truth, and with itself."""
