"""Making a winner the live instruction, and taking it back."""
