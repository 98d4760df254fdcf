"""The workbench of `task=serve`. Its actions are evalkit commands, and its pages read runs."""
