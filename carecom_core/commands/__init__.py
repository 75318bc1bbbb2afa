"""The `carecom` command's subcommands. Each imports what it needs only when it runs."""
