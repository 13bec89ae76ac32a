"""The command line: one module per command, each with `add_arguments` and `run`.

Libraries are imported inside functions, so that `--help` and option errors do not load them.
"""
