"""Out to production: an agent bundled for deployment, and traffic for it once it runs."""
