"""Project tasks and scripts, which are checks by their name alone: `make test`, `npm run lint:fix`."""

import re
from typing import Literal

from msgspec import Struct

from stillgreen.core.checks.scope import Kind


class TaskRunner(Struct, frozen=True):
    #: Runners of one family read the same file of tasks.
    family: str
    language: str = ""
    #: The formats, from `signals`, in which it reports a task's end.
    formats: str = ""
    #: Words that may come before the task's name.
    verbs: str = ""
    valued: str = ""
    folder: str = ""
    #: Flags that pick a package or some tests. `=` marks one with a value.
    parts: str = ""
    names: str = ""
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
_MAVEN = TaskRunner(
    "mvn",
    "jvm",
    "maven",
    valued="-T -s -P",
    folder="",
    parts="-pl= --projects= -f=",
    names="-Dtest -Dit.test",
    several=True,
)
_GRADLE = TaskRunner(
    "gradle", "jvm", "gradle", valued="-x --console", folder="-p", names="--tests", never="--dry-run -m", several=True
)
_MAKE = TaskRunner(
    "make",
    "",
    "make",
    valued="-f -j -l",
    folder="-C --directory",
    never="-n --dry-run -q -p -i --ignore-errors",
    several=True,
)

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
}  # fmt: skip
SCRIPT = TaskRunner("script", announces=False)


class TaskName(Struct, frozen=True):
    kind: Kind | None
    #: The word that gave the kind, and what the other words narrow it to.
    base: str = ""
    suite: str = ""
    writes: Literal["no", "yes", "maybe"] = "no"


_KIND_WORDS: dict[str, Kind] = {
    **dict.fromkeys(("test", "tests", "spec", "e2e", "pytest", "jest", "vitest", "unittest", "coverage"), "test"),
    **dict.fromkeys(("typecheck", "types", "tsc", "mypy", "pyright", "typing"), "typecheck"),
    **dict.fromkeys(("lint", "eslint", "clippy", "vet", "ruff", "rubocop", "checkstyle", "ktlint", "detekt"), "lint"),
    **dict.fromkeys(("build", "compile", "assemble"), "build"),
}
_FORMAT_WORDS = frozenset({"fmt", "format", "prettier", "spotless"})
_FIX_WORDS = frozenset({"fix", "write", "apply", "autofix"})
# Words that say how a task runs, not what it covers.
_MANNER_WORDS = _FIX_WORDS | {
    "run",
    "all",
    "ci",
    "cov",
    "coverage",
    "race",
    "verbose",
    "quiet",
    "once",
    "check",
    "full",
    "prod",
}
_NOT_CHECK_WORDS = frozenset(
    {"watch", "dev", "serve", "ui", "debug", "setup", "install", "clean", "update", "gen", "generate", "list", "init",
     "prepare", "seed", "deps", "report", "open", "reset", "start", "stop", "up", "down", "create", "new"}
)  # fmt: skip
_JVM_LIFECYCLE: dict[str, Kind] = {
    "verify": "test",
    "check": "test",
    "package": "build",
    "install": "build",
    "jar": "build",
    "classes": "build",
}
_WORDS = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+")
_TYPE_CHECK = re.compile(r"(?i)type[-_:]?check|check[-_:]?types?|^type$")


def read_task_name(name: str, language: str = "") -> TaskName:
    if language == "jvm" and name in _JVM_LIFECYCLE:
        return TaskName(_JVM_LIFECYCLE[name], name)
    if language == "jvm" and name.startswith(("dependency:", "help:", "versions:")):
        return TaskName(None, writes="maybe")
    words = [word.lower() for word in _WORDS.findall(_TYPE_CHECK.sub("typecheck", name))]
    fixes = not _FIX_WORDS.isdisjoint(words)
    if language == "jvm" and "debug" in words:  # Android's build variant
        words.remove("debug")
    if not words or not _NOT_CHECK_WORDS.isdisjoint(words):
        return TaskName(None, writes="maybe")
    base = "typecheck" if "typecheck" in words else next((word for word in words if word in _KIND_WORDS), "")
    if base == "test" and not {"compile", "classes"}.isdisjoint(words):  # it builds the tests and runs none
        base = "compile"
    if base and "format" in words and "check" not in words and words[0] != "lint":  # `ktlintFormat`
        base = ""
    if base:
        suite = " ".join(word for word in words if word not in _MANNER_WORDS and word != base)
        if base == "e2e":
            base, suite = "test", f"e2e {suite}".rstrip()
        return TaskName(_KIND_WORDS[base], base, suite, "yes" if fixes else "no")
    if not _FORMAT_WORDS.isdisjoint(words):
        return TaskName("lint", "format", "format") if "check" in words else TaskName(None, "format", "format", "yes")
    if "check" in words:
        return TaskName(
            "lint", "check", " ".join(w for w in words if w not in _MANNER_WORDS), "yes" if fixes else "maybe"
        )
    return TaskName(None, writes="yes" if fixes else "maybe")


def read_script_name(path: str) -> TaskName:
    """Stricter than for a task, since `check-inputs.sh` and `build_index.py` are no checks."""
    folder, _, file = path.rpartition("/")
    stem = file.rpartition(".")[0] or file
    words = [word for word in _WORDS.findall(stem.lower().replace("runtests", "tests")) if word not in _MANNER_WORDS]
    parent = folder.rpartition("/")[2]
    if stem == "check" or (len(words) == 1 and words[0] in ("test", "tests", "lint", "typecheck", "build")):
        return read_task_name(stem.replace("runtests", "tests"))
    if "task" in folder and parent in _KIND_WORDS:  # mise-tasks/lint/go
        return read_task_name(f"{parent}:{stem}")
    return TaskName(None, writes="maybe")
