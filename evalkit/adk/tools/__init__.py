"""Decides what answers each tool call: a stub, a recording, the cache, or the tool itself."""
