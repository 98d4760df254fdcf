"""What a run would ask of its models, and what that would cost, for `dry_run=true`."""
