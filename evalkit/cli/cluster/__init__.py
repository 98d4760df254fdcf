"""A sweep on Ray, whose workers may share no disk with the driver and may die at any moment."""
