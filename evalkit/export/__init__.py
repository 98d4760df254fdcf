"""What an exported or bundled folder is made of, and the code that it runs."""
