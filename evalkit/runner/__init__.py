"""Running exams, loops and the gate."""
