"""What task runners and build systems print of their own."""

from stillgreen.shell.signals.rows import Format, form

# fmt: off
FORMATS: dict[str, Format] = {
    "npm": form(
        None, "",
        ("npm error ", r"npm error (?:Lifecycle script `(?P<task>[^`]+)` failed|code \d+|command failed)", "failed"),
        ("npm ERR! ", r"npm ERR! (?:code ELIFECYCLE|Test failed|Lifecycle script)", "failed"),
        ("ELIFECYCLE", r"\W*ELIFECYCLE", "failed"),
        ("_RECURSIVE_", r"\W*ERR_PNPM_RECURSIVE_\w+_FAIL", "failed"),
        ("xited with code", r'(?:error: script "(?P<task>[^"]+)" exited|Exited) with code [1-9]', "failed"),
        ("No projects matched", r"No projects matched the filters", "empty"),
        ("None of the selected", r"None of the selected packages has", "empty"),
        ("Command failed with", r"error Command failed with exit code", "failed"),
    ),
    "turbo": form(
        None, "",
        ("Tasks: ", r"Tasks: +([1-9]\d*) successful, \1 total", "passed"),
        ("Tasks: ", r"Tasks: +0 successful, 0 total", "empty"),
        ("No tasks were run", r"(?:NX +)?No tasks were run", "empty"),
        ("run failed", r"ERROR +run failed", "failed"),
    ),
    "make": form(None, "", ("*** ", r"g?make(?:\[\d+\])?: \*\*\* \[(?:.*: )?(?P<task>.+)\] (?:Error|Segm|Abort)", "failed"),
                 ("Nothing to be done", r"g?make: Nothing to be done", "empty")),
    "just": form(
        None, "",
        ("ecipe `", r"error: [Rr]ecipe `(?P<task>[^`]+)` failed", "failed"),
        ("Failed to run task", r'task: Failed to run task "(?P<task>[^"]+)"', "failed"),
    ),
    "mise": form(
        None, "",
        ("ERROR task failed", r"(?:\[(?P<task>[^\]]+)\]|mise) ERROR task failed", "failed"),
        # With a label in front, it is the end of one task only.
        ("Finished in ", r"^Finished in [\d.]+[mµ]?s$", "passed"),
        failure="[a] ERROR task failed",
    ),
    "rake": form(
        None, "",
        ("rake aborted!", r"[.SFE]*rake aborted!", "failed"),
        ("know how to build task", r"Don't know how to build task", "misused"),
        never_silent=True,
    ),
    "composer": form(None, "", ("returned with error code", r"Script .* returned with error code", "failed")),
    "maven": form(
        None, "jvm",
        ("BUILD ", r"(?:\[INFO\] )?BUILD SUCCESS$", "passed"),
        ("BUILD ", r"(?:\[\w+\] )?BUILD FAILURE$", "failed"),
        ("Failed to execute goal", r"\[ERROR\] Failed to execute goal", "failed"),
        ("Tests run: ", r"(?:\[\w+\] )?Tests run: (?P<total>\d+), Failures: (?P<failed>\d+), Errors: 0, Skipped: (?P<skipped>\d+)$", "tally"),
        ("Tests run: ", r"(?:\[\w+\] )?Tests run: \d+, Failures: \d+, Errors: [1-9]", "failed"),
        ("<<< ", r"\[ERROR\] (?!Tests run)(?P<name>\S+).*<<< (?:FAILURE|ERROR)", "failed"),
        ("[INFO] ", r"\[INFO\] (?:No tests to run|Tests are skipped)", "empty"),
        ("There are test failures", r"\[ERROR\] There are test failures", "failed"),
        ("forked VM terminated", r"\[ERROR\] .*The forked VM terminated without", "failed"),
        ("No tests ", r"\[ERROR\] .*: No tests (?:were executed|matching pattern)", "misused"),
        ("[ERROR] ", r"(?:\[ERROR\] )+(?:Could not find the selected project|Unknown lifecycle phase|The goal you specified requires a project)", "misused"),
        failure="[INFO] BUILD FAILURE", success="[INFO] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0",
        has_parts=True, outlives_pipe=True,
    ),
    "gradle": form(
        None, "jvm",
        ("BUILD ", r"BUILD SUCCESSFUL", "passed"),
        ("BUILD ", r"BUILD FAILED", "failed"),
        (" completed, ", r"(?P<total>\d+) tests? completed, (?P<failed>\d+) failed", "tally"),
        (" FAILED", r"(?P<name>\w\S* > .+) FAILED$", "failed"),
        (":test", r"> Task \S*:test (?:NO-SOURCE|SKIPPED)", "empty"),
        (":test", r"> Task \S*:(?P<ran>test)(?: UP-TO-DATE| FROM-CACHE)?$", "detail"),
        (" FAILED", r"> Task \S*:(?P<task>\w+) FAILED", "failed"),
        ("There were failing tests", r"(?:> )?There were failing tests", "failed"),
        ("No tests found for", r"(?:> )?No tests found for given includes", "misused"),
        (" not found in ", r"(?:Task|Project|Cannot locate tasks).* not found in (?:root )?project", "misused"),
        success="> Task :test", has_parts=True, outlives_pipe=True,
    ),
    "sbt": form(
        None, "jvm",
        ("Total time", r"\[success\] Total time", "passed"),
        ("Total time", r"\[error\] Total time", "failed"),
    ),
    "xcodebuild": form(
        None, "swift",
        (" SUCCEEDED **", r"\*\* \w+ SUCCEEDED \*\*", "passed"),
        (" FAILED **", r"\*\* \w+ FAILED \*\*", "failed"),
    ),
}
# fmt: on
