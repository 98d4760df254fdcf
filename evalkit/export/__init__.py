"""Exported folders import `evalkit.export.metrics`, so that name stays."""
