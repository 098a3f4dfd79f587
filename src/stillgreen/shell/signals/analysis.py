"""What linters, type checkers and compilers print."""

from stillgreen.shell.signals.rows import Format, form

# What only vet's analysers say; the compiler's errors look the same otherwise.
_VET = r".*(?:format %|formatting directive|call needs|unreachable code|lock by value|copies lock|unkeyed fields|struct field tag|self-assignment|not used on all paths|context leak|call not used)"
_LOCATION = r"(?P<file>[^\s:]+):\d+:(?:\d+:)? "

# fmt: off
FORMATS: dict[str, Format] = {
    "ruff": form(
        "lint", "python",
        ("All checks passed!", r"All checks passed!$", "passed"),
        ("Found ", r"Found \d+ errors? \(\d+ fixed, 0 remaining\)", "passed"),
        ("Found ", r"Found \d+ (?:errors?\.$|errors? \(\d+ fixed, [1-9]|diagnostics?$)", "failed"),
        ("--> ", r"--> (?P<file>\S+\.pyi?):\d+:\d+$", "failed"),
        ("fixable with", r"\[\*\] \d+ fixable with", "failed"),
        (".py:", r"(?P<file>\S+\.py):\d+:\d+: [A-Z]+\d+ ", "failed"),
    ),
    "formatted": form(
        "lint", "python",
        ("ould reformat", r"[Ww]ould reformat:? ", "failed"),
        ("would be reformatted", r"\d+ files? would be reformatted", "failed"),
        (" file", r"\d+ files? (?:already formatted|would be left unchanged)", "passed"),
    ),
    "isort": form("lint", "python", ("ERROR: ", r"ERROR: .* Imports are incorrectly sorted", "failed")),
    "pylint": form(
        "lint", "python",
        ("has been rated", r"Your code has been rated at 10\.00/10", "passed"),
        (".py:", r"\S+\.py:\d+:\d+: [CRWEF]\d{4}: ", "failed"),
    ),
    "eslint": form(
        "lint", "js",
        (" problem", r"✖ \d+ problems? \([1-9]", "failed"),
        (" problem", r"✖ \d+ problems? \(0 errors", "detail"),
        ("  error  ", r"\d+:\d+ +error  ", "failed"),
        ("No files matching", r"No files matching the pattern", "empty"),
        ("too many warnings", r"ESLint found too many warnings", "failed"),
        ("No ESLint warnings", r"✔ No ESLint warnings or errors", "passed"),
    ),
    "oxlint": form(
        "lint", "js",
        ("Found ", r"Found 0 warnings and 0 errors", "passed"),
        ("Found ", r"Found \d+ warnings? and [1-9]", "failed"),
    ),
    "biome": form(
        "lint", "js",
        ("Checked ", r"Checked [1-9]\d* files? in ", "passed"),
        ("Found ", r"Found \d+ errors?\.$", "failed"),
        ("were emitted", r"× Some (?:errors|warnings) were emitted", "failed"),
        ("× ", r"× (?:Formatter would have printed|File content differs)", "failed"),
        (" │ - ", r"\d+ +│ - .*[·→]", "detail"),
        failure="Found 1 error.",
    ),
    "prettier": form(
        "lint", "js",
        ("use Prettier code style", r"All matched files use Prettier code style", "passed"),
        ("Code style issues", r"\[warn\] Code style issues found", "failed"),
    ),
    "golangci": form(
        "lint", "go",
        (" issue", r"0 issues\.$", "passed"),
        (" issue", r"[1-9]\d* issues?:$", "failed"),
        (".go:", r"(?P<file>\S+\.go):\d+:(?:\d+:)? .* \(\w+\)$", "failed"),
        ("* ", r"\* [a-z0-9_]+: \d+$", "failed"),
    ),
    "go-vet": form("lint", "go", (".go:", r"(?P<file>\S+\.go):\d+:\d+: " + _VET, "failed"), ("vet: ", r"vet: \S+\.go:\d+", "failed"), ("# [", r"# \[\S+\]$", "failed")),
    "gofmt": form(
        "lint", "go",
        (".go\n", r"(?P<file>[\w./-]+\.go)$", "failed"),
        (".go.orig", r"(?:diff|---) .*\.go\.orig", "failed"),
    ),
    "govulncheck": form(
        "lint", "go",
        ("No vulnerabilities found", r"No vulnerabilities found", "passed"),
        ("Your code is affected", r"Your code is affected by [1-9]", "failed"),
    ),
    "rustfmt": form("lint", "rust", ("Diff in ", r"Diff in \S+", "failed")),
    "rubocop": form(
        "lint", "ruby",
        (" inspected, ", r"\d+ files? inspected, (\d+) offenses? detected, \1 offenses? corrected", "passed"),
        (" inspected, ", r"\d+ files? inspected, no offenses detected", "passed"),
        (" inspected, ", r"\d+ files? inspected, \d+ offenses? detected(?!.* corrected)", "failed"),
    ),
    "phpcs": form(
        "lint", "php",
        ("FOUND ", r"FOUND [1-9]\d* ERRORS?", "failed"),
        ("Errors parsing", r"Errors parsing ", "failed"),
        ("No syntax errors", r"No syntax errors detected", "passed"),
    ),
    "credo": form(
        "lint", "elixir",
        ("mods/funs", r"\d+ mods/funs, found no issues", "passed"),
        ("mods/funs", r"\d+ mods/funs, found \d+", "failed"),
        ("┃ [", r"┃ \[[CDFRW]\] ", "failed"),
    ),
    "mix-format": form("lint", "elixir", ("mix format failed", r"\*\* \(Mix\) mix format failed", "failed")),
    "swiftlint": form(
        "lint", "swift",
        ("Done linting!", r"Done linting! Found 0 violations", "passed"),
        ("Done linting!", r"Done linting! Found \d+ violations?, [1-9]", "failed"),
    ),
    "shellcheck": form("lint", "shell", (" SC", r"\^-*\^? SC\d+", "failed")),
    "shell-syntax": form("lint", "shell", ("syntax error", r"\S+: line \d+: syntax error", "failed")),
    "pre-commit": form(
        "lint", "",
        ("Passed", r".+\.{3,}Passed$", "passed"),
        ("Failed", r"(?P<name>.+?)\.{3,}Failed$", "failed"),
        failure="ruff....Failed",
    ),
    "located": form(None, "", (": ", _LOCATION + r"(?!\[?warning|note)\S", "failed")),
    "mypy": form(
        "typecheck", "python",
        ("Success: no issues", r"Success: no issues found", "passed"),
        ("Found ", r"Found \d+ errors? in \d+ files? \(", "failed"),
        (": error: ", r"(?P<file>\S+\.pyi?):\d+:(?:\d+:)? error: ", "failed"),
    ),
    "pyright": form(
        "typecheck", "",
        (" warning", r"(?:svelte-check found )?0 errors(?:,| and) \d+ warning", "passed"),
        (" warning", r"(?:svelte-check found )?[1-9]\d* errors?(?:,| and) \d+ warning", "failed"),
        (" - error: ", r"\S+\.py:\d+:\d+ - error: ", "failed"),
    ),
    "tsc": form(
        "typecheck", "js",
        ("error TS", r"(?:(?P<file>[^\s(:]+)[(:].*)?error TS\d+: ", "failed"),
        ("Found ", r"Found [1-9]\d* errors? in (?:\d+ files\.|the same file|\S+:\d+)", "failed"),
    ),
    "phpstan": form(
        "typecheck", "php",
        ("No errors", r"(?:\[OK\] No errors|No errors found!)", "passed"),
        (" error", r"(?:\[ERROR\] Found \d+ errors?|\d+ errors found$)", "failed"),
    ),
    "dialyzer": form(
        "typecheck", "elixir",
        ("done (", r"done \(passed successfully\)", "passed"),
        ("done (", r"done \(warnings were emitted\)", "failed"),
    ),
    "go-compile": form(
        "build", "go",
        (".go:", r"(?P<file>\S+\.go):\d+:\d+: (?!.* \(\w+\)$)" + f"(?!{_VET})", "failed"),
        ("go: ", r"go: (?:updates to go\.mod needed|inconsistent vendoring)", "failed"),
    ),
    "rustc": form(
        "build", "rust",
        ("could not compile", r"error: could not compile ", "failed"),
        ("error[E", r"error\[E\d+\]", "failed"),
        ("failed to run custom build", r"error: failed to run custom build", "failed"),
    ),
    "cargo-build": form("build", "rust", ("Finished ", r"Finished (?:`\w+` profile|dev|release) ", "passed")),
    "elixirc": form(
        "build", "elixir",
        ("Compilation ", r"(?:== Compilation error|Compilation failed due to)", "failed"),
        ("(CompileError)", r"\*\* \(CompileError\)", "failed"),
    ),
    "msbuild": form("build", "dotnet", ("Build succeeded", r"Build succeeded", "passed"), (" Error(s)", r"0 Error\(s\)", "passed")),
    "msbuild-error": form(
        "build", "dotnet",
        ("Build ", r"Build (?:FAILED\.|failed with )", "failed"),
        (" Error(s)", r"[1-9]\d* Error\(s\)", "failed"),
        (": error ", r"\S.*: error [A-Z]+\d+: ", "failed"),
    ),
    "compiler": form(
        "build", "",
        ("error: ", r"(?P<file>\S+\.(?:c|h|cc|cpp|hpp|m|swift|java|kt)):\d+:(?:\d+:)? (?:fatal )?error: ", "failed"),
        ("error: l", r"\S+: error: (?:ld returned|linker command failed)", "failed"),
    ),
    "swift-build": form("build", "swift", ("omplete!", r"(?:Build|Compiling) .*omplete!", "passed")),
    "ninja": form(
        "build", "c",
        ("ninja: ", r"ninja: build stopped", "failed"),
        ("ninja: ", r"ninja: no work to do", "passed"),
        ("[100%] Built", r"\[100%\] Built target", "passed"),
        failure="make: *** [Makefile:1: all] Error 2",
    ),
    "wheel": form("build", "python", ("Successfully built", r"Successfully built ", "passed")),
    "bundler": form(
        "build", "js",
        ("built in ", r"✓ built in ", "passed"),
        ("Build success", r"\w+ ⚡️ Build success", "passed"),
        ("Bundled ", r"Bundled \d+ modules? in ", "passed"),
        ("compiled successfully", r"webpack .*compiled successfully", "passed"),
        ("Failed to compile", r"Failed to compile", "failed"),
        ("uild failed", r"(?:[✗x] |error: |Error: |> )?Build failed", "failed"),
        ("error during build", r"error during build", "failed"),
        failure="error during build:",
    ),
}
# fmt: on
