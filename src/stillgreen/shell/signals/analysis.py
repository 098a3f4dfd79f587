"""What linters, type checkers and compilers print."""

from stillgreen.shell.signals.rows import Format, form

# What only vet's analysers say; the compiler's errors look the same otherwise.
_VET = r".*(?:format %|formatting directive|call needs|unreachable code|lock by value|copies lock|unkeyed fields|struct field tag|self-assignment|not used on all paths|context leak|call not used|possible misuse of|should have signature|loop variable \w+ captured|call of \S+ copies|does not support error-wrapping|non-constant format string|redundant newline|redundant (?:or|and)|suspect (?:or|and)|before checking for errors|non-test goroutine|passes non-pointer|too small for shift|misuse of unbuffered)"
_LOCATION = r"(?P<file>[^\s:]+):\d+:(?:\d+:)? "
# Whatever stops the go command, it names a file, a package or itself, or uses one of these words.
_GO_VOICE = (
    r"(?im)\bgo\b|^# |^stat |package|pattern|import|cannot|can't|error|fail|denied|no such|not found|kill|signal"
)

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
        ("No Python files found", r"warning: No Python files found", "misused"),
        ("E902 ", r"(?:\S+ )?E902 No such file", "misused"),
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
        ("Lint: ", r"Lint: [1-9]\d* errors, \d+ warnings$", "failed"),  # as rtk sums it up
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
        (" ━━━", r"(?:at )?(?P<file>[^\s:]+)\S* (?:format|parse|organizeImports|assist/source/organizeImports)\b.* ━━━", "suspect"),
        ("No files were processed", r"× No files were processed", "empty"),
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
        ("level=error", r'level=error msg="(?:Running error: context loading failed|.* typechecking error: (?:pattern|stat|named) )', "misused"),
        ("level=error", r'level=error msg="(?:Timeout exceeded|.* typechecking error: )', "stopped"),
    ),
    "go-vet": form("lint", "go", (".go:", r"(?P<file>\S+\.go):\d+:\d+: " + _VET, "failed"), ("vet: ", r"vet: \S+\.go:\d+", "failed"), ("# [", r"# \[\S+\]$", "failed")),
    "gofmt": form(
        "lint", "go",
        (".go\n", r"(?P<file>[\w./\\-]+\.go)$", "failed"),
        (".go.orig", r"(?:diff|---) .*\.go\.orig", "failed"),
        voice=r"(?m)\.go$|\.go:\d+:\d+: (?:.*expected|missing|illegal|invalid|.*not terminated|imports must)|(?i:no such|denied|not found|cannot find|usage)",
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
    "markdownlint": form(
        "lint", "prose",
        ("Linting: 0 ", r"Linting: 0 file", "empty"),
        ("Summary: 0 ", r"Summary: 0 (?:error\(s\)|issues in 0 files)", "clean"),
        ("Summary: ", r"Summary: [1-9]\d* (?:error\(s\)|issues? in)", "failed"),
        (" MD0", r"(?P<file>[^\s:]+):\d+(?::\d+)? (?:error )?MD\d+/", "failed"),
        one_pass=r"Linting: [1-9]",
    ),
    "vale": form(
        "lint", "prose",
        (" suggestion", r"[✔✖] 0 errors, .* in (?:[1-9]|stdin)", "passed"),
        (" suggestion", r"✔ 0 errors, .* in 0 files", "empty"),
        (" suggestion", r"✖ [1-9]\d* errors?, ", "failed"),
    ),
    "cargo-deny": form(
        "lint", "rust",
        ("s ok", r"(?:(?:advisories|bans|licenses|sources) ok(?:, |$))+$", "passed"),
        (" FAILED", r"(?:\w+ ok, )*(?:advisories|bans|licenses|sources) FAILED", "failed"),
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
        ("mypy: ", r"mypy: (?:error: )?(?:[Cc]an't|[Cc]annot) (?:read file|find (?:package|module))", "misused"),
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
        ("error TS", r"error TS(?:5057|5058): ", "misused"),
        voice=r"(?i)error|not found|no such|denied|kill|abort|tsc|typescript",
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
        (".ex:", r"(?P<file>\S+\.ex):\d+(?::\d+)?:[a-z]+(?:_[a-z]+)*\b(?!:)", "suspect"),
    ),
    "go-compile": form(
        "build", "go",
        (".go:", r"(?P<file>\S+\.go):\d+:\d+: (?!.* \(\w+\)$)" + f"(?!{_VET})", "failed"),
        ("go: ", r"go: (?:updates to go\.mod needed|inconsistent vendoring)", "failed"),
        ("directory not found", r"stat \S+: directory not found", "misused"),
        ("pattern ", r"pattern \S+: (?:lstat |CreateFile |GetFileAttributesEx |directory prefix |main module )", "misused"),
        ("no Go files in", r"(?:package \S+: )?no Go files in ", "misused"),
        ("build constraints exclude", r"package \S+: build constraints exclude all Go files", "misused"),
        (" is not in ", r"package (?P<missing>\S+) is not in (?:GOROOT|std)", "misused"),
        ("no required module", r"no required module provides package (?P<missing>[^\s;]+)", "misused"),
        ("named files must", r"named files must ", "misused"),
        (".go: no such file", r"stat \S+\.go: no such file", "misused"),
        voice=_GO_VOICE, outlives_pipe=True,
    ),
    "rustc": form(
        "build", "rust",
        ("could not compile", r"error: could not compile ", "failed"),
        ("error[E", r"error\[E\d+\]", "failed"),
        ("failed to run custom build", r"error: failed to run custom build", "failed"),
        ("package ID specification", r"error: package ID specification `.*` did not match", "misused"),
        ("error: no ", r"error: no \w+ target named `", "misused"),
        (" feature", r"error: (?:none of the selected packages contains|the package '\S+' does not contain) th\w+ features?", "misused"),
    ),
    "cargo-build": form(
        "build", "rust",
        ("Finished ", r"Finished (?:`(?!test`)\w+` profile|dev|release) ", "passed"),
        ("Executable ", r"Executable \S+ .*\(\S+\)$", "passed"),
    ),
    "elixirc": form(
        "build", "elixir",
        ("Compilation ", r"(?:== Compilation error|Compilation failed due to)", "failed"),
        ("(CompileError)", r"\*\* \(CompileError\)", "failed"),
        ("Generated ", r"Generated \w+ app$", "last"),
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
