"""What a plugin can offer, such as a world, a judge or a task, and how it is found."""
