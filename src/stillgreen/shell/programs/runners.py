"""The programs that are checks, one row each. To teach stillgreen a new one, add a row.

Every list of flags or names is a string, split at spaces.
"""

from typing import Literal

from msgspec import Struct

from stillgreen.core.checks.scope import Kind


class Runner(Struct, frozen=True):
    """How one runner is called, and how it behaves."""

    #: Ways to call it, separated by `|`. The one in front is its name.
    called: str
    kind: Kind
    language: str
    #: The formats, from `signals`, in which it reports.
    formats: str = ""
    #: What its bare arguments are.
    arguments: Literal["paths", "packages", "names", "parts", "ignored"] = "paths"
    #: Flags that take a value of no interest.
    valued: str = ""
    #: Flags whose value picks tests by name.
    names: str = ""
    #: Flags that pick a package or module, and flags that leave something out. `=` marks one with a value.
    parts: str = ""
    filters: str = ""
    #: Flags that bring in more code.
    extras: str = ""
    #: With one of these it is not a check at all.
    never: str = ""
    #: Set for a formatter, which is a check only with one of these. "*" means whenever it does not fix.
    needs: str = ""
    #: With one of these it changes files. "" for a formatter means that it does so by default.
    fixes: str = ""
    #: It prints nothing on success, and always prints on failure.
    quiet: bool = False
    #: With one of these it reports problems but still exits 0.
    lenient: str = ""

    @property
    def name(self) -> str:
        """Return the first of the ways to call it."""
        return self.called.partition("|")[0]

    @property
    def is_formatter(self) -> bool:
        """Say whether its job is to lay out code, which it can be told only to check."""
        return bool(self.needs)


_JS_TEST_VALUED = (
    "-c --config --reporter --reporters --timeout --testTimeout --maxWorkers --pool --environment "
    "--preload --require -r --import"
)
_CARGO_VALUED = (
    "-j --jobs --target --target-dir --profile --message-format --color --config --manifest-path "
    "-D -W -A --test-threads"
)
_CARGO_PARTS = "-p= --package= --bin= --test= --example= --lib --bins --doc"
_CARGO_EXTRAS = "--features= -F= --all-features --ignored --include-ignored"
_GO_VALUED = (
    "-o -count -timeout -p -parallel -coverprofile -covermode -coverpkg -ldflags -gcflags -mod -benchtime -cpu -C"
)
_DOTNET_VALUED = "-c --configuration -v --verbosity -f --framework -l --logger -o --output -r --runtime"

# fmt: off
RUNNERS = (
    # Python
    Runner("pytest|py.test", "test", "python", "pytest",
           valued="-n -p -c -o -W -r --tb --timeout --maxfail --cov --cov-report --cov-config --durations --rootdir "
                  "--junitxml --junit-xml --color --basetemp --log-level --log-cli-level --dist --import-mode",
           names="-k", filters="-m= --deselect= --ignore= --ignore-glob= --lf --last-failed --sw --stepwise --testmon",
           never="--collect-only --co --fixtures --markers --setup-plan --setup-only --cache-show -V"),
    Runner("unittest|unittest discover|nose2", "test", "python", "unittest", "parts", valued="-t", names="-k",
           parts="-s=", filters="-p="),
    Runner("manage.py test|django-admin test|django test", "test", "python", "unittest", "parts",
           valued="--settings --parallel -v --verbosity", names="-k", filters="--tag= --exclude-tag="),
    Runner("tox|tox run|tox p|tox run-parallel", "test", "python", "tox pytest", "ignored", valued="-c -p",
           parts="-e= -f= -m=", never="-l -a list config --notest --listenvs --showconfig"),
    Runner("nox", "test", "python", "nox pytest", "ignored", parts="-s= --session= -t= -k=", never="-l --list"),
    Runner("hatch test", "test", "python", "pytest", names="-k"),
    Runner("ruff check|ruff", "lint", "python", "ruff",
           valued="--config --output-format --line-length --target-version", filters="--select= --ignore= --exclude=",
           fixes="--fix --fix-only --add-noqa", lenient="--exit-zero",
           never="rule linter config clean server analyze --show-files --show-settings"),
    Runner("ruff format", "lint", "python", "formatted", valued="--config --line-length", needs="--check --diff"),
    Runner("black", "lint", "python", "formatted", valued="-l --line-length --config", needs="--check"),
    Runner("isort", "lint", "python", "isort", valued="--profile", needs="--check --check-only -c", quiet=True),
    Runner("flake8|pyflakes|pycodestyle", "lint", "python", "located", valued="--max-line-length --config",
           filters="--select= --ignore= --exclude=", quiet=True, lenient="--exit-zero"),
    Runner("pylint", "lint", "python", "pylint", valued="--rcfile -j", filters="--disable= -d= --enable= -E",
           lenient="--exit-zero"),
    Runner("bandit", "lint", "python", valued="-c -f"),
    Runner("mypy|dmypy run", "typecheck", "python", "mypy", valued="--config-file --python-version --cache-dir",
           parts="-p= -m=", filters="--exclude="),
    Runner("pyright|basedpyright", "typecheck", "python", "pyright", parts="-p= --project="),
    Runner("ty check|pyrefly check", "typecheck", "python", "ruff"),
    Runner("py_compile|compileall", "lint", "python", quiet=True),
    Runner("uv build|poetry build|hatch build|pdm build|pyproject-build", "build", "python", "wheel", "ignored"),
    # JavaScript and TypeScript
    Runner("jest|react-scripts test", "test", "js", "jest", valued=_JS_TEST_VALUED, names="-t --testNamePattern",
           parts="--testPathPattern= --testPathPatterns= --selectProjects=",
           filters="-o --onlyChanged --changedSince= --findRelatedTests --shard= --testPathIgnorePatterns= "
                   "-f --onlyFailures",
           never="--listTests --showConfig --clearCache --init", fixes="-u --updateSnapshot"),
    Runner("vitest|vitest run", "test", "js", "vitest", valued=_JS_TEST_VALUED, names="-t --testNamePattern",
           parts="--project= --dir=", filters="--changed --shard= --exclude= related", never="list init bench",
           fixes="-u --update"),
    Runner("mocha|ava|jasmine|tap", "test", "js", "mocha tap rspec", valued=_JS_TEST_VALUED + " -R -t",
           never="--dry-run",
           names="-g --grep -f --fgrep -m --match"),
    Runner("node --test|tsx --test", "test", "js", "tap", valued=_JS_TEST_VALUED + " --test-reporter",
           names="--test-name-pattern", filters="--test-only"),
    Runner("bun test", "test", "js", "bun", valued=_JS_TEST_VALUED, names="-t --test-name-pattern",
           filters="--only --filter=", fixes="-u --update-snapshots"),
    Runner("deno test", "test", "js", "deno", names="--filter", never="--no-run"),
    Runner("playwright test", "test", "js", "playwright", valued=_JS_TEST_VALUED + " --workers", names="-g --grep",
           parts="--project=", filters="--last-failed --shard= --grep-invert=", never="--list --ui",
           fixes="-u --update-snapshots"),
    Runner("cypress run", "test", "js", "mocha", "ignored", parts="--spec="),
    Runner("ng test|karma start", "test", "js", "", "ignored", parts="--include="),
    Runner("eslint|next lint|ng lint|stylelint|xo|standard", "lint", "js", "eslint",
           valued="-c --config --ext -f --format --max-warnings", filters="--rule=", fixes="--fix",
           never="--print-config --init --env-info", quiet=True),
    Runner("oxlint", "lint", "js", "oxlint", valued="-c --config -D -W -A", fixes="--fix"),
    Runner("biome check|biome ci", "lint", "js", "biome", valued="--max-diagnostics", filters="--changed --staged",
           fixes="--write --fix --apply --apply-unsafe"),
    Runner("biome lint", "lint", "js", "biome", valued="--max-diagnostics", filters="--only= --changed --staged",
           fixes="--write --fix --apply"),
    Runner("biome format", "lint", "js", "biome", needs="*", fixes="--write --fix"),
    Runner("prettier", "lint", "js", "prettier", valued="--config --ignore-path",
           needs="--check -c -l --list-different", fixes="--write -w"),
    Runner("deno lint", "lint", "js", fixes="--fix"),
    Runner("deno fmt", "lint", "js", needs="--check"),
    Runner("node --check|node -c", "lint", "js", quiet=True),
    Runner("tsc|tsgo|vue-tsc", "typecheck", "js", "tsc",
           valued="--target --module --lib --moduleResolution --jsx --outDir --pretty --types", parts="-p= --project=",
           never="--init --showConfig --listFilesOnly -v --clean --dry", quiet=True),
    Runner("deno check|svelte-check|astro check|flow check", "typecheck", "js", "tsc pyright"),
    Runner("vite build|next build|nuxt build|astro build|ng build|webpack|rollup|tsup|esbuild|parcel build|bun build",
           "build", "js", "bundler tsc", "ignored"),
    # Go
    Runner("go test|gotestsum", "test", "go", "go-test go-compile", "packages", valued=_GO_VALUED + " --format",
           names="-run", filters="-short -skip= -bench= -fuzz=", extras="-tags=", never="-list -n", fixes="-update"),
    Runner("go test -c", "build", "go", "go-compile", "packages", valued=_GO_VALUED, extras="-tags=", quiet=True),
    Runner("go build", "build", "go", "go-compile", "packages", valued=_GO_VALUED, extras="-tags=", quiet=True),
    Runner("go vet", "lint", "go", "go-vet go-compile", "packages", valued=_GO_VALUED, extras="-tags=", quiet=True),
    Runner("staticcheck|revive", "lint", "go", "go-compile", "packages", quiet=True),
    Runner("govulncheck", "lint", "go", "govulncheck", "packages"),
    Runner("golangci-lint run", "lint", "go", "golangci", "packages",
           valued="-c --config --timeout --out-format -j --max-same-issues --max-issues-per-linter",
           filters="--new --new-from-rev= --new-from-merge-base= --enable-only= --disable= -D= --fast-only",
           extras="--build-tags=", fixes="--fix"),
    Runner("gofmt|gofumpt|goimports", "lint", "go", "gofmt", valued="-local -r", needs="-l -d", fixes="-w", quiet=True,
           lenient="-l -d"),
    # Rust
    Runner("cargo test|cargo t|cargo llvm-cov|cargo insta test", "test", "rust", "cargo-test rustc", "names",
           valued=_CARGO_VALUED, parts=_CARGO_PARTS, filters="--skip= --exclude=", extras=_CARGO_EXTRAS,
           never="--list clean report"),
    Runner("cargo nextest run", "test", "rust", "nextest rustc", "names", valued=_CARGO_VALUED, parts=_CARGO_PARTS,
           filters="-E=", extras=_CARGO_EXTRAS),
    Runner("cargo build|cargo b|cargo test --no-run", "build", "rust", "cargo-build rustc", "ignored",
           valued=_CARGO_VALUED, parts=_CARGO_PARTS, extras=_CARGO_EXTRAS),
    Runner("cargo check|cargo c", "typecheck", "rust", "cargo-build rustc", "ignored", valued=_CARGO_VALUED,
           parts=_CARGO_PARTS, extras=_CARGO_EXTRAS),
    Runner("cargo clippy", "lint", "rust", "cargo-build rustc", "ignored", valued=_CARGO_VALUED, parts=_CARGO_PARTS,
           extras=_CARGO_EXTRAS, fixes="--fix"),
    Runner("cargo fmt|rustfmt", "lint", "rust", "rustfmt", valued="--edition --manifest-path", parts="-p=",
           needs="--check", quiet=True),
    # .NET
    Runner("dotnet test", "test", "dotnet", "dotnet-test msbuild-error", valued=_DOTNET_VALUED, names="--filter",
           never="--list-tests -t"),
    Runner("dotnet build|msbuild|dotnet publish", "build", "dotnet", "msbuild msbuild-error", valued=_DOTNET_VALUED),
    Runner("dotnet format", "lint", "dotnet", "msbuild-error", needs="--verify-no-changes"),
    # JVM; Maven, Gradle and sbt are task runners
    Runner("javac|kotlinc", "build", "jvm", "compiler", valued="-d -cp -classpath", quiet=True),
    Runner("ktlint|detekt", "lint", "jvm", "located", fixes="-F --format --auto-correct"),
    # Ruby
    Runner("rspec", "test", "ruby", "rspec", valued="-f --format --seed -r --require -I", names="-e --example",
           filters="-t= --tag= --only-failures --next-failure", never="--dry-run --init"),
    Runner("rails test|rails t", "test", "ruby", "minitest", names="-n --name"),
    Runner("rubocop|standardrb", "lint", "ruby", "rubocop", valued="-c --config -f --format",
           filters="--only= --except=", fixes="-a -A -x --autocorrect --autocorrect-all --auto-correct --fix"),
    Runner("ruby -c", "lint", "ruby"),
    Runner("srb tc|steep check", "typecheck", "ruby"),
    # PHP
    Runner("phpunit|pest|paratest|artisan test", "test", "php", "phpunit", valued="-c --configuration",
           names="--filter", parts="--testsuite=", filters="--group= --exclude-group=",
           never="--list-tests --list-suites --list-groups"),
    Runner("phpstan|phpstan analyse|phpstan analyze|psalm", "typecheck", "php", "phpstan",
           valued="-c -l --level --memory-limit"),
    Runner("phpcs|php -l", "lint", "php", "phpcs"),
    Runner("php-cs-fixer fix|pint", "lint", "php", needs="--dry-run --test"),
    # Elixir
    Runner("mix test", "test", "elixir", "exunit elixirc", valued="--seed --max-failures --max-cases --timeout",
           filters="--only= --exclude= --failed --stale", extras="--include="),
    Runner("mix compile", "build", "elixir", "elixirc", "ignored", quiet=True),
    Runner("mix credo", "lint", "elixir", "credo", valued="--format", filters="--only=", never="explain"),
    Runner("mix format", "lint", "elixir", "mix-format", needs="--check-formatted", quiet=True),
    Runner("mix dialyzer", "typecheck", "elixir", "dialyzer", "ignored", never="--plt"),
    # Swift
    Runner("swift test", "test", "swift", "xctest compiler", "ignored", names="--filter", filters="--skip=",
           never="list --list-tests -l"),
    Runner("swift build", "build", "swift", "swift-build compiler", "ignored", parts="--target= --product=",
           never="--show-bin-path"),
    Runner("swiftlint|swiftlint lint", "lint", "swift", "swiftlint", fixes="--fix --autocorrect", never="rules"),
    Runner("swiftformat", "lint", "swift", needs="--lint"),
    # C and C++
    Runner("ctest", "test", "c", "ctest", "ignored", valued="-j -C --timeout --preset", names="-R --tests-regex",
           parts="--test-dir=", filters="-E= -L= -LE= --rerun-failed", never="-N --show-only"),
    Runner("meson test", "test", "c", "meson", "names", valued="-C", never="--list"),
    Runner("cmake --build|meson compile|ninja", "build", "c", "ninja compiler make", "ignored",
           valued="-j -C --config", parts="--target=", never="clean -t -n"),
    Runner("gcc|g++|clang|clang++|cc|c++", "build", "c", "compiler", valued="-o -I -L -x -include",
           never="-E -v -dumpversion -M -MM", quiet=True),
    Runner("clang-tidy|cppcheck", "lint", "c", "compiler", valued="-p", fixes="--fix -fix"),
    Runner("clang-format", "lint", "c", "compiler", needs="--dry-run -n", fixes="-i"),
    # Others
    Runner("bats", "test", "shell", "tap rspec", names="-f --filter", never="-c --count"),
    Runner("shellcheck", "lint", "shell", "shellcheck", valued="-s -f -S -e", quiet=True),
    Runner("bash -n|sh -n|zsh -n", "lint", "shell", "shell-syntax", quiet=True),
    Runner("shfmt", "lint", "shell", valued="-i", needs="-d", fixes="-w"),
    Runner("actionlint|github-actionlint|yamllint|hadolint", "lint", "config", "located", valued="-c -d", quiet=True),
    Runner("markdownlint|markdownlint-cli2|markdownlint-cli|vale|codespell|typos", "lint", "prose", "located",
           valued="-c --config", fixes="--fix -w", quiet=True),
    Runner("mkdocs build|sphinx-build|mdbook build", "build", "prose", "", "ignored"),
    Runner("pre-commit run|prek run", "lint", "", "pre-commit", "parts", valued="-c --hook-stage", filters="--files="),
    Runner("hk check", "lint", "", "", "ignored", fixes="--fix"),
    Runner("terraform validate", "lint", "config", "", "ignored"),
    Runner("dart test|flutter test", "test", "dart", "dart", names="-n --name --plain-name"),
    Runner("dart analyze|flutter analyze", "lint", "dart", "dart"),
    Runner("bazel test|zig build test|zig test", "test", "", "", "parts"),
    Runner("bazel build|zig build|docker build", "build", "", "", "parts", valued="-t --tag -f --file --build-arg"),
)
# fmt: on
