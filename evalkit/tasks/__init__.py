"""What `task=` chooses. Each is a module with `async def perform(settings) -> Outcome`."""
