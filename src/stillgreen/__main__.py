"""Lets `python -m stillgreen` run the command line."""

from stillgreen.cli import main

if __name__ == "__main__":
    main()
