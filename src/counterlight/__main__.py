"""Runs the command line, for `python -m counterlight`."""

from counterlight.cli.app import main

if __name__ == "__main__":
    main()
