"""Pi. Its hooks import this file, which must therefore import nothing."""

NAME = "pi"
