"""The judges, loops and row sources that come with evalkit."""
