"""The subcommands, a module a topic. Each imports what it needs only when it runs."""
