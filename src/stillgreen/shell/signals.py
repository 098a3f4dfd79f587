"""The lines that runners print to say how a run went, one row each.

A row's pattern is matched at the start of each stripped line that contains its hint, so an output is
searched for plain text and never as a whole by a regular expression. Named groups `passed`, `failed`,
`skipped` and `total` are counts; `name` and `file` identify a failing test; `task` names a failed task.
"""

from typing import Literal

from msgspec import Struct

from stillgreen.core.scope import Kind

Meaning = Literal[
    "passed",  # the run, or one part of it, passed
    "failed",
    "tally",  # counts such as "2 failed, 9 passed", or in named groups, which decide between the two
    "empty",  # it ran nothing
    "started",  # more is to come: a summary before this line is not the last
    "detail",  # it names a failing test, but alone proves nothing
]


class Signal(Struct, frozen=True):
    hint: str
    pattern: str
    meaning: Meaning


class Format(Struct, frozen=True):
    #: The kind of check that prints it; None for a task runner's own lines.
    kind: Kind | None
    language: str
    signals: tuple[Signal, ...]
    #: Set if it reports part by part: a line that a failing part prints, which must not have been hidden.
    failure: str = ""


def _format(kind: Kind | None, language: str, *rows: tuple[str, str, Meaning], failure: str = "") -> Format:
    return Format(kind, language, tuple(Signal(*row) for row in rows), failure)


_PYTEST_TALLY = (
    r"=* ?\d+ (?:passed|failed|errors?|skipped|deselected|xfailed|xpassed|warnings?)\b[\w, ]* in [\d.]+ ?s"
)
_LOCATION = r"(?P<file>[^\s:]+):\d+:(?:\d+:)? "

# fmt: off
FORMATS: dict[str, Format] = {
    "pytest": _format(
        "test", "python",
        (" in ", _PYTEST_TALLY, "tally"),
        ("no tests ran", r"=* ?no tests ran", "empty"),
        ("FAILED ", r"FAILED (?P<name>(?P<file>[^\s:]+\.py)::.+?)(?: - .*)?$", "failed"),
        (" FAILED", r"(?P<name>(?P<file>[^\s:]+\.py)::.+) FAILED\b", "failed"),
        ("ERROR ", r"ERROR (?P<name>(?P<file>[^\s:]+\.py)(?:::\S+)?)(?: - .*)?$", "failed"),
        ("%]", r"(?:\S+\.py )?[.sxX]*[FE][.sxXFE]* +\[ *\d+%\]$", "failed"),
        ("= FAILURES =", r"=+ FAILURES =+$", "failed"),
        ("while loading conftest", r"ImportError while loading conftest", "failed"),
        ("Required test coverage", r"(?:FAIL|ERROR:) Required test coverage", "failed"),
    ),
    "unittest": _format(
        "test", "python",
        ("OK", r"OK(?: \((?:skipped=(?P<skipped>\d+))?.*\))?$", "passed"),
        ("FAILED (", r"FAILED \((?:failures|errors)=(?P<failed>\d+)", "failed"),
        ("Ran ", r"Ran (?P<total>\d+) tests? in ", "detail"),
        (": test", r"(?:FAIL|ERROR): (?P<name>test\w* \(.+\))", "failed"),
    ),
    "tox": _format(
        None, "python",
        ("congratulations :)", r"congratulations :\)", "passed"),
        ("evaluation failed", r"evaluation failed :\(", "failed"),
        (": FAIL", r"[\w.-]+: FAIL (?:code|✖)", "failed"),
        (": commands[", r"[\w.-]+: commands\[", "started"),
        failure="py311: FAIL code 1",
    ),
    "nox": _format(
        None, "python",
        ("was successful", r"nox > Session \S+ was successful", "passed"),
        (" failed", r"nox > (?:Session|Command) .* failed", "failed"),
        failure="nox > Session tests failed.",
    ),
    "jest": _format(
        "test", "js",
        ("Tests:", r"Tests: +.*\d+ total", "tally"),
        ("Test Suites:", r"Test Suites: +\d+ failed", "failed"),
        ("FAIL ", r"FAIL +(?P<file>\S+\.[cm]?[jt]sx?)(?: \(.*)?$", "failed"),
        ("● ", r"● (?P<name>.+ › .+)", "detail"),
        ("No tests found", r"No tests found", "empty"),
        ("coverage threshold", r"Jest: .*coverage threshold", "failed"),
    ),
    "vitest": _format(
        "test", "js",
        ("Tests ", r"Tests +\d+ (?:passed|failed|skipped|todo).*\(\d+\)", "tally"),
        ("Test Files ", r"Test Files +\d+ failed", "failed"),
        ("Errors ", r"Errors +\d+ errors?$", "failed"),
        ("FAIL ", r"FAIL +(?:\|\S+\| +)?(?P<name>(?P<file>\S+\.[cm]?[jt]sx?) > .+)", "failed"),
        ("No test files found", r"No test files found", "empty"),
    ),
    "mocha": _format(
        "test", "js",
        (" passing", r"(?P<passed>\d+) passing \(", "tally"),
        (" failing", r"(?P<failed>\d+) failing$", "tally"),
        failure="1 failing",
    ),
    "tap": _format(
        "test", "",
        (" pass ", r"[#ℹ] pass +(?P<passed>\d+)$", "detail"),
        (" fail ", r"[#ℹ] fail +(?P<failed>\d+)$", "tally"),
        (" cancelled ", r"[#ℹ] cancelled +[1-9]", "failed"),
        ("not ok ", r"not ok \d+ (?:- )?(?P<name>[^#]+)$", "failed"),
    ),
    "bun": _format(
        "test", "js",
        (" pass\n", r"(?P<passed>\d+) pass$", "detail"),
        (" fail\n", r"(?P<failed>\d+) fail$", "tally"),
        (" error", r"[1-9]\d* errors?$", "failed"),
        ("(fail) ", r"\(fail\) (?P<name>.+?)(?: \[[\d.]+m?s\])?$", "failed"),
        ("did not match any test", r"The following filters did not match", "empty"),
    ),
    "deno": _format("test", "js", (" passed", r"(?:ok|FAILED) \| \d+ passed", "tally")),
    "playwright": _format(
        "test", "js",
        (" passed (", r"(?P<passed>\d+) passed \([\d.]+m?[sm]?\)$", "tally"),
        (" failed\n", r"(?P<failed>\d+) failed$", "tally"),
        ("No tests found", r"Error: No tests found", "empty"),
        failure="1 failed",
    ),
    "go-test": _format(
        "test", "go",
        ("ok  ", r"ok  \s*\S+\s+(?:[\d.]+s|\(cached\))(?!.*no tests to run)", "passed"),
        ("FAIL", r"FAIL(?:$|\s+\S+\s+(?:[\d.]+s|\[.*\])$)", "failed"),
        ("--- FAIL: ", r"--- FAIL: (?P<name>\S+)", "failed"),
        ("_test.go:", r"(?:\S*/)?(?P<file>\w+_test\.go):\d+:", "detail"),
        ("[no test", r"(?:\?|ok) .*\[no test", "empty"),
        ("DONE ", r"DONE (?P<total>\d+) tests?(?:, (?P<skipped>\d+) skipped)?(?:, (?P<failed>\d+) (?:failure|error)s?)?.* in ", "tally"),
        failure="FAIL\texample.com/pkg\t0.1s",
    ),
    "cargo-test": _format(
        "test", "rust",
        ("test result: ", r"test result: (?:ok|FAILED)\. ", "tally"),
        ("... FAILED", r"test (?P<name>\S+).* \.\.\. FAILED", "failed"),
        (" stdout ----", r"---- (?P<name>\S+) stdout ----", "detail"),
        ("test failed", r"error: (?:doc)?test failed", "failed"),
        (" test) due to", r"error: could not compile .* test\) due to", "failed"),
        ("running ", r"running \d+ tests?$", "started"),
        ("Running ", r"Running (?:unittests |tests/)", "started"),
        failure="test result: FAILED. 1 passed; 1 failed; 0 ignored",
    ),
    "nextest": _format(
        "test", "rust",
        ("Summary [", r"Summary \[.*\] .*tests? run: ", "tally"),
        ("FAIL [", r"FAIL \[.*\] (?:\(.*\) )?(?P<name>.+)", "failed"),
    ),
    "dotnet-test": _format(
        "test", "dotnet",
        ("! ", r"(?:Passed|Failed)! +- Failed: +(?P<failed>\d+), Passed: +(?P<passed>\d+), Skipped: +(?P<skipped>\d+)", "tally"),
        ("Test summary:", r"Test summary: total: \d+, failed: (?P<failed>\d+), succeeded: (?P<passed>\d+)", "tally"),
        ("Failed ", r"Failed (?P<name>\S+) \[", "failed"),
        ("Test Run Failed", r"Test Run Failed", "failed"),
        ("No test ", r"No test (?:is available|matches)", "empty"),
        failure="Failed!  - Failed:     1, Passed:     1, Skipped:     0",
    ),
    "rspec": _format(
        "test", "ruby",
        (" failure", r"(?P<total>\d+) (?:example|spec)s?, (?P<failed>\d+) failures?(?:, (?P<skipped>\d+) pending)?(?!.*errors? occurred)", "tally"),
        ("occurred outside", r".*errors? occurred outside of examples", "failed"),
        ("rspec ./", r"rspec (?P<name>\./(?P<file>[^\s:\[]+)\S*) # ", "failed"),
    ),
    "minitest": _format(
        "test", "ruby",
        (" assertions, ", r"(?P<total>\d+) (?:runs|tests), \d+ assertions, (?P<failed>\d+) failures, 0 errors(?:, (?P<skipped>\d+) skips)?", "tally"),
        (" assertions, ", r"\d+ (?:runs|tests), \d+ assertions, \d+ failures, [1-9]", "failed"),
    ),
    "phpunit": _format(
        "test", "php",
        ("OK", r"OK(?: \((?P<passed>\d+) tests?, |, but )", "passed"),
        ("S!", r"(?:FAILURES|ERRORS)!$", "failed"),
        ("Tests: ", r"Tests: (?P<total>\d+), Assertions: \d+, (?:Failures|Errors): (?P<failed>\d+)", "tally"),
        ("Tests: ", r"Tests: +\d+ (?:passed|failed|skipped).*assertions\)", "tally"),
        ("::", r"\d+\) (?P<name>[\w\\]+::\w+)", "detail"),
        ("No tests executed", r"No tests executed", "empty"),
    ),
    "exunit": _format(
        "test", "elixir",
        (" failure", r"(?:\d+ (?:doctest|propert|feature)\w*, )*(?P<total>\d+) tests?, (?P<failed>\d+) failures?(?!.*invalid)(?:, (?P<skipped>\d+) (?:skipped|excluded))?", "tally"),
        (" invalid", r"\d+ .*failures?,.* \d+ invalid", "failed"),
        (") test ", r"\d+\) test (?P<name>.+) \([\w.]+\)$", "failed"),
        ("no tests to run", r"There are no tests to run", "empty"),
    ),
    "xctest": _format(
        "test", "swift",
        ("Executed ", r"Executed (?P<total>\d+) tests?, with (?:(?P<skipped>\d+) tests? skipped and )?(?P<failed>\d+) failures?", "tally"),
        ("Test Case ", r"Test Case '(?P<name>.+)' failed", "failed"),
        ("Test run with ", r"\S+ +Test run with (?P<passed>\d+) tests? .*passed", "tally"),
        ("Test run with ", r"\S+ +Test run with \d+ tests? .*failed", "failed"),
        failure="Executed 2 tests, with 1 failure (0 unexpected) in 0.1 seconds",
    ),
    "ctest": _format(
        "test", "c",
        ("% tests passed", r"\d+% tests passed(?:, (?P<failed>\d+) tests? failed)? out of (?P<total>\d+)", "tally"),
        ("(Failed)", r"\d+ - (?P<name>\S+) \(Failed\)", "failed"),
        ("Errors while running CTest", r"Errors while running CTest", "failed"),
        ("No tests were found", r"No tests were found", "empty"),
    ),
    "gtest": _format(
        "test", "c",
        ("[  PASSED  ]", r"\[  PASSED  \] (?P<passed>\d+) tests?", "tally"),
        ("[  FAILED  ]", r"\[  FAILED  \] (?P<name>\w+[./]\S+)", "failed"),
        failure="[  FAILED  ] Suite.Case",
    ),
    "meson": _format(
        "test", "c",
        ("Ok: ", r"Ok: +(?P<passed>\d+)$", "detail"),
        ("Fail: ", r"Fail: +(?P<failed>\d+)$", "tally"),
        ("Timeout: ", r"Timeout: +[1-9]", "failed"),
    ),
    "dart": _format(
        "test", "dart",
        ("All tests passed!", r"[\d:]+ \+(?P<passed>\d+).*All tests passed!", "passed"),
        ("Some tests failed", r"[\d:]+ .*Some tests failed", "failed"),
        ("No issues found!", r"No issues found!", "passed"),
    ),
    "ruff": _format(
        "lint", "python",
        ("All checks passed!", r"All checks passed!$", "passed"),
        ("Found ", r"Found \d+ errors? \(\d+ fixed, 0 remaining\)", "passed"),
        ("Found ", r"Found \d+ (?:errors?\.$|errors? \(\d+ fixed, [1-9]|diagnostics?$)", "failed"),
        ("--> ", r"--> (?P<file>\S+\.pyi?):\d+:\d+$", "failed"),
        ("fixable with", r"\[\*\] \d+ fixable with", "failed"),
        (".py:", r"(?P<file>\S+\.py):\d+:\d+: [A-Z]+\d+ ", "failed"),
    ),
    "formatted": _format(
        "lint", "python",
        ("ould reformat", r"[Ww]ould reformat:? ", "failed"),
        ("would be reformatted", r"\d+ files? would be reformatted", "failed"),
        (" file", r"\d+ files? (?:already formatted|would be left unchanged)", "passed"),
    ),
    "isort": _format("lint", "python", ("ERROR: ", r"ERROR: .* Imports are incorrectly sorted", "failed")),
    "pylint": _format(
        "lint", "python",
        ("has been rated", r"Your code has been rated at 10\.00/10", "passed"),
        (".py:", r"\S+\.py:\d+:\d+: [CRWEF]\d{4}: ", "failed"),
    ),
    "eslint": _format(
        "lint", "js",
        (" problem", r"✖ \d+ problems? \([1-9]", "failed"),
        (" problem", r"✖ \d+ problems? \(0 errors", "detail"),
        ("  error  ", r"\d+:\d+ +error  ", "failed"),
        ("too many warnings", r"ESLint found too many warnings", "failed"),
        ("No ESLint warnings", r"✔ No ESLint warnings or errors", "passed"),
    ),
    "oxlint": _format(
        "lint", "js",
        ("Found ", r"Found 0 warnings and 0 errors", "passed"),
        ("Found ", r"Found \d+ warnings? and [1-9]", "failed"),
    ),
    "biome": _format(
        "lint", "js",
        ("Checked ", r"Checked [1-9]\d* files? in ", "passed"),
        ("Found ", r"Found \d+ errors?\.$", "failed"),
        ("were emitted", r"× Some (?:errors|warnings) were emitted", "failed"),
        ("× ", r"× (?:Formatter would have printed|File content differs)", "failed"),
        (" │ - ", r"\d+ +│ - .*[·→]", "detail"),
        failure="Found 1 error.",
    ),
    "prettier": _format(
        "lint", "js",
        ("use Prettier code style", r"All matched files use Prettier code style", "passed"),
        ("Code style issues", r"\[warn\] Code style issues found", "failed"),
    ),
    "golangci": _format(
        "lint", "go",
        (" issue", r"0 issues\.$", "passed"),
        (" issue", r"[1-9]\d* issues?:$", "failed"),
        (".go:", r"(?P<file>\S+\.go):\d+:(?:\d+:)? .* \(\w+\)$", "failed"),
        ("* ", r"\* [a-z0-9_]+: \d+$", "failed"),
    ),
    "go-vet": _format("lint", "go", ("vet: ", r"vet: \S+\.go:\d+", "failed"), ("# [", r"# \[\S+\]$", "failed")),
    "gofmt": _format(
        "lint", "go",
        (".go\n", r"(?P<file>[\w./-]+\.go)$", "failed"),
        (".go.orig", r"(?:diff|---) .*\.go\.orig", "failed"),
    ),
    "govulncheck": _format(
        "lint", "go",
        ("No vulnerabilities found", r"No vulnerabilities found", "passed"),
        ("Your code is affected", r"Your code is affected by [1-9]", "failed"),
    ),
    "rustfmt": _format("lint", "rust", ("Diff in ", r"Diff in \S+", "failed")),
    "rubocop": _format(
        "lint", "ruby",
        (" inspected, ", r"\d+ files? inspected, no offenses detected", "passed"),
        (" inspected, ", r"\d+ files? inspected, \d+ offenses? detected(?!.* corrected)", "failed"),
    ),
    "phpcs": _format(
        "lint", "php",
        ("FOUND ", r"FOUND [1-9]\d* ERRORS?", "failed"),
        ("Errors parsing", r"Errors parsing ", "failed"),
        ("No syntax errors", r"No syntax errors detected", "passed"),
    ),
    "credo": _format(
        "lint", "elixir",
        ("mods/funs", r"\d+ mods/funs, found no issues", "passed"),
        ("mods/funs", r"\d+ mods/funs, found \d+", "failed"),
        ("┃ [", r"┃ \[[CDFRW]\] ", "failed"),
    ),
    "mix-format": _format("lint", "elixir", ("mix format failed", r"\*\* \(Mix\) mix format failed", "failed")),
    "swiftlint": _format(
        "lint", "swift",
        ("Done linting!", r"Done linting! Found 0 violations", "passed"),
        ("Done linting!", r"Done linting! Found \d+ violations?, [1-9]", "failed"),
    ),
    "shellcheck": _format("lint", "shell", (" SC", r"\^-*\^? SC\d+", "failed")),
    "shell-syntax": _format("lint", "shell", ("syntax error", r"\S+: line \d+: syntax error", "failed")),
    "pre-commit": _format(
        "lint", "",
        ("Passed", r".+\.{3,}Passed$", "passed"),
        ("Failed", r"(?P<name>.+?)\.{3,}Failed$", "failed"),
        failure="ruff....Failed",
    ),
    "located": _format(None, "", (": ", _LOCATION + r"(?!\[?warning|note)\S", "failed")),
    "mypy": _format(
        "typecheck", "python",
        ("Success: no issues", r"Success: no issues found", "passed"),
        ("Found ", r"Found \d+ errors? in \d+ files? \(", "failed"),
        (": error: ", r"(?P<file>\S+\.pyi?):\d+:(?:\d+:)? error: ", "failed"),
    ),
    "pyright": _format(
        "typecheck", "",
        (" warning", r"(?:svelte-check found )?0 errors(?:,| and) \d+ warning", "passed"),
        (" warning", r"(?:svelte-check found )?[1-9]\d* errors?(?:,| and) \d+ warning", "failed"),
        (" - error: ", r"\S+\.py:\d+:\d+ - error: ", "failed"),
    ),
    "tsc": _format(
        "typecheck", "js",
        ("error TS", r"(?:(?P<file>[^\s(:]+)[(:].*)?error TS\d+: ", "failed"),
        ("Found ", r"Found [1-9]\d* errors? in (?:\d+ files\.|the same file|\S+:\d+)", "failed"),
    ),
    "phpstan": _format(
        "typecheck", "php",
        ("No errors", r"(?:\[OK\] No errors|No errors found!)", "passed"),
        (" error", r"(?:\[ERROR\] Found \d+ errors?|\d+ errors found$)", "failed"),
    ),
    "dialyzer": _format(
        "typecheck", "elixir",
        ("done (", r"done \(passed successfully\)", "passed"),
        ("done (", r"done \(warnings were emitted\)", "failed"),
    ),
    "go-compile": _format(
        "build", "go",
        (".go:", r"(?P<file>\S+\.go):\d+:\d+: (?!.* \(\w+\)$)", "failed"),
        ("go: ", r"go: (?:updates to go\.mod needed|inconsistent vendoring)", "failed"),
    ),
    "rustc": _format(
        "build", "rust",
        ("could not compile", r"error: could not compile ", "failed"),
        ("error[E", r"error\[E\d+\]", "failed"),
        ("failed to run custom build", r"error: failed to run custom build", "failed"),
    ),
    "cargo-build": _format("build", "rust", ("Finished ", r"Finished (?:`\w+` profile|dev|release) ", "passed")),
    "elixirc": _format(
        "build", "elixir",
        ("Compilation ", r"(?:== Compilation error|Compilation failed due to)", "failed"),
        ("(CompileError)", r"\*\* \(CompileError\)", "failed"),
    ),
    "msbuild": _format("build", "dotnet", ("Build succeeded", r"Build succeeded", "passed")),
    "msbuild-error": _format(
        "build", "dotnet",
        ("Build ", r"Build (?:FAILED\.|failed with )", "failed"),
        (": error ", r"\S.*: error [A-Z]+\d+: ", "failed"),
    ),
    "compiler": _format(
        "build", "",
        ("error: ", r"(?P<file>\S+\.(?:c|h|cc|cpp|hpp|m|swift|java|kt)):\d+:(?:\d+:)? (?:fatal )?error: ", "failed"),
        ("error: l", r"\S+: error: (?:ld returned|linker command failed)", "failed"),
    ),
    "swift-build": _format("build", "swift", ("omplete!", r"(?:Build|Compiling) .*omplete!", "passed")),
    "ninja": _format(
        "build", "c",
        ("ninja: ", r"ninja: build stopped", "failed"),
        ("ninja: ", r"ninja: no work to do", "passed"),
        ("[100%] Built", r"\[100%\] Built target", "passed"),
        failure="make: *** [Makefile:1: all] Error 2",
    ),
    "wheel": _format("build", "python", ("Successfully built", r"Successfully built ", "passed")),
    "bundler": _format(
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
    # The task runners' own words.
    "npm": _format(
        None, "",
        ("npm error ", r"npm error (?:Lifecycle script `(?P<task>[^`]+)` failed|code \d+|command failed)", "failed"),
        ("npm ERR! ", r"npm ERR! (?:code ELIFECYCLE|Test failed|Lifecycle script)", "failed"),
        ("ELIFECYCLE", r"\W*ELIFECYCLE", "failed"),
        ("_RECURSIVE_", r"\W*ERR_PNPM_RECURSIVE_\w+_FAIL", "failed"),
        ("xited with code", r'(?:error: script "(?P<task>[^"]+)" exited|Exited) with code [1-9]', "failed"),
        ("Command failed with", r"error Command failed with exit code", "failed"),
    ),
    "turbo": _format(
        None, "",
        ("Tasks: ", r"Tasks: +([1-9]\d*) successful, \1 total", "passed"),
        ("run failed", r"ERROR +run failed", "failed"),
    ),
    "make": _format(None, "", ("*** ", r"g?make(?:\[\d+\])?: \*\*\* \[(?:.*: )?(?P<task>.+)\] Error", "failed")),
    "just": _format(
        None, "",
        ("Recipe `", r"error: Recipe `(?P<task>[^`]+)` failed", "failed"),
        ("Failed to run task", r'task: Failed to run task "(?P<task>[^"]+)"', "failed"),
    ),
    "mise": _format(None, "", ("ERROR task failed", r"(?:\[(?P<task>[^\]]+)\]|mise) ERROR task failed", "failed")),
    "rake": _format(None, "", ("rake aborted!", r"rake aborted!", "failed")),
    "composer": _format(None, "", ("returned with error code", r"Script .* returned with error code", "failed")),
    "maven": _format(
        None, "jvm",
        ("BUILD ", r"(?:\[INFO\] )?BUILD SUCCESS$", "passed"),
        ("BUILD ", r"(?:\[\w+\] )?BUILD FAILURE$", "failed"),
        ("Failed to execute goal", r"\[ERROR\] Failed to execute goal", "failed"),
        ("Tests run: ", r"(?:\[\w+\] )?Tests run: (?P<total>\d+), Failures: (?P<failed>\d+), Errors: 0, Skipped: (?P<skipped>\d+)$", "tally"),
        ("Tests run: ", r"(?:\[\w+\] )?Tests run: \d+, Failures: \d+, Errors: [1-9]", "failed"),
        ("<<< ", r"\[ERROR\] (?!Tests run)(?P<name>\S+).*<<< (?:FAILURE|ERROR)", "failed"),
        ("[INFO] ", r"\[INFO\] (?:No tests to run|Tests are skipped)", "empty"),
        failure="[INFO] BUILD FAILURE",
    ),
    "gradle": _format(
        None, "jvm",
        ("BUILD ", r"BUILD SUCCESSFUL", "passed"),
        ("BUILD ", r"BUILD FAILED", "failed"),
        (" tests completed", r"(?P<total>\d+) tests completed, (?P<failed>\d+) failed", "tally"),
        (" FAILED", r"(?P<name>\w\S* > .+) FAILED$", "failed"),
        (":test NO-SOURCE", r"> Task :test NO-SOURCE", "empty"),
    ),
    "sbt": _format(
        None, "jvm",
        ("Total time", r"\[success\] Total time", "passed"),
        ("Total time", r"\[error\] Total time", "failed"),
    ),
    "xcodebuild": _format(
        None, "swift",
        (" SUCCEEDED **", r"\*\* \w+ SUCCEEDED \*\*", "passed"),
        (" FAILED **", r"\*\* \w+ FAILED \*\*", "failed"),
    ),
}
# fmt: on
#: Too plain to be believed unless the runner that prints them was named: a bare "OK", a bare file name.
FAINT = frozenset({"gofmt", "located", "playwright"})
