"""The lines that runners print to say how a run went. `rows` explains the tables."""

from stillgreen.shell.signals import analysis, tasks, testing
from stillgreen.shell.signals.rows import Format, Meaning, Signal

__all__ = ["COMMANDS", "FAINT", "FORMATS", "Format", "Meaning", "Signal"]

FORMATS = testing.FORMATS | analysis.FORMATS | tasks.FORMATS
#: Too plain to be believed unless the runner that prints them was named: "3 failed", a bare file name.
FAINT = frozenset({"gofmt", "located", "playwright"})
#: For each format that tells which runner printed it, the plain command of that runner.
COMMANDS = {
    "pytest": "pytest",
    "unittest": "python -m unittest",
    "jest": "jest",
    "vitest": "vitest",
    "mocha": "mocha",
    "tap": "node --test",
    "bun": "bun test",
    "deno": "deno test",
    "go-test": "go test ./...",
    "cargo-test": "cargo test",
    "nextest": "cargo nextest run",
    "dotnet-test": "dotnet test",
    "rspec": "rspec",
    "minitest": "rails test",
    "phpunit": "phpunit",
    "exunit": "mix test",
    "xctest": "swift test",
    "ctest": "ctest",
    "gtest": "ctest",
    "maven": "mvn test",
    "gradle": "gradle test",
    "ruff": "ruff check",
    "eslint": "eslint",
    "golangci": "golangci-lint run",
    "rubocop": "rubocop",
    "mypy": "mypy",
    "tsc": "tsc",
}
