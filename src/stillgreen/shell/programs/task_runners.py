"""The programs that run a project's own tasks, one row each. To teach stillgreen a new one, add a row.

Every list of flags or names is a string, split at spaces.
"""

from msgspec import Struct


class TaskRunner(Struct, frozen=True):
    """How one task runner is called, and how it behaves."""

    #: Runners of one family read the same file of tasks.
    family: str
    language: str = ""
    #: The formats, from `signals`, in which it reports a task's end.
    formats: str = ""
    #: Words that may come before the task's name.
    verbs: str = ""
    #: Flags that take a value of no interest.
    valued: str = ""
    #: Flags whose value is the folder to run in.
    folder: str = ""
    #: Flags that pick a package. `=` marks one with a value.
    parts: str = ""
    #: Flags whose value picks tests by name.
    names: str = ""
    #: With one of these it runs no check.
    never: str = ""
    #: Every bare word is a task. Otherwise the words after the task are its arguments.
    several: bool = False
    #: It always says so when a task fails.
    announces: bool = True
    #: Without one of `verbs`, only `test` is a task.
    needs_verb: bool = False
    #: A program of the project's can be named in place of a task.
    runs_programs: bool = False


_NODE_PARTS = "--filter= -F= --workspace= -w="
_NODE_FOLDERS = "--prefix -C --dir --cwd"

# fmt: off
_MAVEN = TaskRunner("mvn", "jvm", "maven", valued="-T -s -P", parts="-pl= --projects= -f=", names="-Dtest -Dit.test",
                    several=True)
_GRADLE = TaskRunner("gradle", "jvm", "gradle", valued="-x --exclude-task --console", folder="-p", names="--tests",
                     never="--dry-run -m", several=True)
_MAKE = TaskRunner("make", "", "make", valued="-f -j -l", folder="-C --directory",
                   never="-n --dry-run --just-print --recon -t --touch -q --question -p", several=True)

TASK_RUNNERS = {
    "npm": TaskRunner("npm", "js", "npm", "run run-script", folder=_NODE_FOLDERS, parts=_NODE_PARTS, announces=False,
                      needs_verb=True),
    "pnpm": TaskRunner("npm", "js", "npm", "run", folder=_NODE_FOLDERS, parts="--filter= -F=", runs_programs=True),
    "yarn": TaskRunner("npm", "js", "npm", "run workspaces foreach", folder=_NODE_FOLDERS, parts="workspace=",
                       announces=False, runs_programs=True),
    "bun": TaskRunner("npm", "js", "npm", "run", folder=_NODE_FOLDERS, parts=_NODE_PARTS, runs_programs=True),
    "deno": TaskRunner("deno", "js", "", "task", announces=False, needs_verb=True),
    "hatch": TaskRunner("hatch", "python", "", "run", announces=False, needs_verb=True),
    "pdm": TaskRunner("pdm", "python", "", "run", announces=False),
    "pipenv": TaskRunner("pipenv", "python", "", "run", announces=False, needs_verb=True),
    "rails": TaskRunner("rake", "ruby", "rake", announces=False),
    "turbo": TaskRunner("turbo", "js", "turbo npm", "run", parts=_NODE_PARTS, never="--dry --dry-run", several=True),
    "nx": TaskRunner("nx", "js", "turbo", "run run-many affected -t", announces=False),
    "make": _MAKE,
    "gmake": _MAKE,
    "just": TaskRunner("just", "", "just", valued="-f --justfile", folder="-d",
                       never="-n --dry-run -l --list -s --show"),
    "task": TaskRunner("task", "", "just", valued="-t", folder="-d --dir",
                       never="-n --dry -l --list --summary", several=True),
    "mise": TaskRunner("mise", "", "mise", "run r", valued="-j -E", folder="-C --cd", never="-n --dry-run",
                       needs_verb=True),
    "poe": TaskRunner("poe", "python", announces=False),
    "invoke": TaskRunner("invoke", "python", announces=False),
    "pixi": TaskRunner("pixi", "", "", "run", valued="-e", announces=False, needs_verb=True,
                       runs_programs=True),
    "rake": TaskRunner("rake", "ruby", "rake", never="-T -n", several=True),
    "composer": TaskRunner("composer", "php", "composer", "run run-script"),
    "mvn": _MAVEN,
    "mvnw": _MAVEN,
    "gradle": _GRADLE,
    "gradlew": _GRADLE,
    "sbt": TaskRunner("sbt", "jvm", "sbt", several=True),
    "xcodebuild": TaskRunner(
        "xcodebuild", "swift", "xcodebuild",
        valued="-scheme -project -workspace -destination -configuration -sdk -derivedDataPath",
        never="-list -showBuildSettings -version", several=True,
    ),
}
# fmt: on

#: Stands in as the runner of a script that is called directly, such as `./test.sh`.
SCRIPT = TaskRunner("script", announces=False)
