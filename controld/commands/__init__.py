"""A module for each subcommand. Heavy imports go inside the command, to keep --help quick."""
