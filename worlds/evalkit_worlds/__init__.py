"""The worlds that come with evalkit."""
