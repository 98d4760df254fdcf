"""`task=probe`: runs the cases that pass again, under stress."""
