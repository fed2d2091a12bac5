"""One module for each subcommand of `opinfo`."""
