"""A source: a place that production rows come from."""

from evalkit.part import Part


class Source(Part):
    pass
