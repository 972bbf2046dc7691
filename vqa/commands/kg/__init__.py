"""kg-reason and its subcommands."""
