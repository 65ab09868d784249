"""One subcommand to a module: its docstring is the help, `add_arguments` declares it and `run` does it."""
