"""A loop: a way to find a better instruction."""

from evalkit.part import Part


class Loop(Part):
    pass
