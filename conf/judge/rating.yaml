# The world's proxy for quality, which an agent can game.
rating:
  threshold: null  # the score that passes; null: the world's own
