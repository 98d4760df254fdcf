"""The five screens, each with the routes that show it and those that act for it."""
