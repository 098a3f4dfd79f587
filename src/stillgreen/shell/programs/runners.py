"""The programs that are checks, one row each. To teach stillgreen a new one, add a row.

Every list of flags or names is a string, split at spaces.
"""

from typing import Literal

from msgspec import Struct

from stillgreen.core.checks.scope import Kind
from stillgreen.shell.programs.options import compiled, javascript, others, python
from stillgreen.shell.programs.options.rows import Options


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
    #: What its options do to a run. Those in the cells below are harmless, unless these rows say otherwise.
    options: tuple[Options, ...] = ()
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


# fmt: off
RUNNERS = (
    # Python
    Runner("pytest|py.test", "test", "python", "pytest", options=(python.PYTEST,),
           never="--collect-only --co --fixtures --markers --setup-plan --setup-only --cache-show -V"),
    Runner("unittest|unittest discover|nose2", "test", "python", "unittest", "parts", options=(python.UNITTEST,)),
    Runner("manage.py test|django-admin test|django test", "test", "python", "unittest", "parts",
           options=(python.DJANGO,)),
    Runner("tox|tox run|tox p|tox run-parallel", "test", "python", "tox pytest", "ignored", options=(python.TOX,),
           never="-l -a list config --notest --listenvs --showconfig"),
    Runner("nox", "test", "python", "nox pytest", "ignored", options=(python.NOX,), never="-l --list"),
    Runner("hatch test", "test", "python", "pytest", options=(python.PYTEST, python.HATCH_TEST)),
    Runner("ruff check|ruff", "lint", "python", "ruff", options=(python.RUFF, python.RUFF_CHECK),
           fixes="--fix --fix-only --add-noqa", lenient="--exit-zero",
           never="rule linter config clean server analyze --show-files --show-settings"),
    Runner("ruff format", "lint", "python", "formatted", options=(python.RUFF,), needs="--check --diff"),
    Runner("black", "lint", "python", "formatted", options=(python.PYTHON_FORMATTERS,), needs="--check"),
    Runner("isort", "lint", "python", "isort", options=(python.PYTHON_FORMATTERS,), needs="--check --check-only -c",
           quiet=True),
    Runner("flake8|pyflakes|pycodestyle", "lint", "python", "located", options=(python.FLAKE8,), quiet=True,
           lenient="--exit-zero"),
    Runner("pylint", "lint", "python", "pylint", options=(python.PYLINT,), lenient="--exit-zero"),
    Runner("bandit", "lint", "python", options=(python.BANDIT,)),
    Runner("mypy|dmypy run", "typecheck", "python", "mypy", options=(python.MYPY,)),
    Runner("pyright|basedpyright", "typecheck", "python", "pyright", options=(python.PYRIGHT,)),
    Runner("ty check|pyrefly check", "typecheck", "python", "ruff", options=(python.PYRIGHT,)),
    Runner("py_compile|compileall", "lint", "python", options=(python.COMPILEALL,), quiet=True),
    Runner("uv build|poetry build|hatch build|pdm build|pyproject-build", "build", "python", "wheel", "ignored",
           options=(python.PYTHON_BUILD,)),
    # JavaScript and TypeScript
    Runner("jest|react-scripts test", "test", "js", "jest", options=(javascript.JS_TESTS, javascript.JEST),
           never="--listTests --showConfig --clearCache --init", fixes="-u --updateSnapshot"),
    Runner("vitest|vitest run", "test", "js", "vitest", options=(javascript.JS_TESTS, javascript.VITEST),
           never="list init bench", fixes="-u --update"),
    Runner("mocha|ava|jasmine|tap", "test", "js", "mocha tap rspec", options=(javascript.JS_TESTS, javascript.MOCHA),
           never="--dry-run"),
    Runner("node --test|tsx --test", "test", "js", "tap", options=(javascript.NODE,)),
    Runner("bun test", "test", "js", "bun", options=(javascript.JS_TESTS, javascript.BUN_TEST),
           fixes="-u --update-snapshots"),
    Runner("deno test", "test", "js", "deno", options=(javascript.DENO,), never="--no-run"),
    Runner("playwright test", "test", "js", "playwright", options=(javascript.JS_TESTS, javascript.PLAYWRIGHT),
           never="--list --ui", fixes="-u --update-snapshots"),
    Runner("cypress run", "test", "js", "mocha", "ignored", options=(javascript.BROWSER_TESTS,)),
    Runner("ng test|karma start", "test", "js", "", "ignored", options=(javascript.BROWSER_TESTS,)),
    Runner("eslint|next lint|ng lint|stylelint|xo|standard", "lint", "js", "eslint", options=(javascript.ESLINT,),
           fixes="--fix", never="--print-config --init --env-info", quiet=True),
    Runner("oxlint", "lint", "js", "oxlint", options=(javascript.ESLINT, javascript.OXLINT), fixes="--fix"),
    Runner("biome check|biome ci", "lint", "js", "biome", options=(javascript.BIOME,),
           fixes="--write --fix --apply --apply-unsafe"),
    Runner("biome lint", "lint", "js", "biome", options=(javascript.BIOME,), fixes="--write --fix --apply"),
    Runner("biome format", "lint", "js", "biome", options=(javascript.BIOME,), needs="*", fixes="--write --fix"),
    Runner("prettier", "lint", "js", "prettier", options=(javascript.PRETTIER,),
           needs="--check -c -l --list-different", fixes="--write -w"),
    Runner("deno lint", "lint", "js", options=(javascript.DENO,), fixes="--fix"),
    Runner("deno fmt", "lint", "js", options=(javascript.DENO,), needs="--check"),
    Runner("node --check|node -c", "lint", "js", options=(javascript.NODE,), quiet=True),
    Runner("tsc|tsgo|vue-tsc", "typecheck", "js", "tsc", options=(javascript.TSC,),
           never="--init --showConfig --listFilesOnly -v --clean --dry", quiet=True),
    Runner("deno check|svelte-check|astro check|flow check", "typecheck", "js", "tsc pyright",
           options=(javascript.DENO, javascript.TSC)),
    Runner("vite build|next build|nuxt build|astro build|ng build|webpack|rollup|tsup|esbuild|parcel build|bun build",
           "build", "js", "bundler tsc", "ignored", options=(javascript.BUNDLERS,)),
    # Go
    Runner("go test|gotestsum", "test", "go", "go-test go-compile", "packages", options=(compiled.GO,),
           never="-list -n", fixes="-update"),
    Runner("go test -c", "build", "go", "go-compile", "packages", options=(compiled.GO,), quiet=True),
    Runner("go build", "build", "go", "go-compile", "packages", options=(compiled.GO,), quiet=True),
    Runner("go vet", "lint", "go", "go-vet go-compile", "packages", options=(compiled.GO,), quiet=True),
    Runner("staticcheck|revive", "lint", "go", "go-compile", "packages", options=(compiled.GO,), quiet=True),
    Runner("govulncheck", "lint", "go", "govulncheck", "packages", options=(compiled.GO,)),
    Runner("golangci-lint run", "lint", "go", "golangci", "packages", options=(compiled.GOLANGCI,), fixes="--fix"),
    Runner("gofmt|gofumpt|goimports", "lint", "go", "gofmt", options=(compiled.GOFMT,), needs="-l -d", fixes="-w",
           quiet=True, lenient="-l -d"),
    # Rust
    Runner("cargo test|cargo t|cargo llvm-cov|cargo insta test", "test", "rust", "cargo-test rustc", "names",
           options=(compiled.CARGO, compiled.CARGO_TEST), never="--list clean report"),
    Runner("cargo nextest run", "test", "rust", "nextest rustc", "names", options=(compiled.CARGO, compiled.NEXTEST)),
    Runner("cargo build|cargo b|cargo test --no-run", "build", "rust", "cargo-build rustc", "ignored",
           options=(compiled.CARGO,)),
    Runner("cargo check|cargo c", "typecheck", "rust", "cargo-build rustc", "ignored", options=(compiled.CARGO,)),
    Runner("cargo clippy", "lint", "rust", "cargo-build rustc", "ignored", options=(compiled.CARGO,), fixes="--fix"),
    Runner("cargo fmt|rustfmt", "lint", "rust", "rustfmt", options=(compiled.CARGO, compiled.CARGO_FMT),
           needs="--check", quiet=True),
    Runner("cargo deny check", "lint", "rust", "cargo-deny", "parts", options=(compiled.CARGO,)),
    # .NET
    Runner("dotnet test", "test", "dotnet", "dotnet-test msbuild-error", options=(compiled.DOTNET,),
           never="--list-tests -t"),
    Runner("dotnet build|msbuild|dotnet publish", "build", "dotnet", "msbuild msbuild-error",
           options=(compiled.DOTNET,)),
    Runner("dotnet format", "lint", "dotnet", "msbuild-error", options=(compiled.DOTNET,), needs="--verify-no-changes"),
    # JVM; Maven, Gradle and sbt are task runners
    Runner("javac|kotlinc", "build", "jvm", "compiler", options=(compiled.C_COMPILERS,), quiet=True),
    Runner("ktlint|detekt", "lint", "jvm", "located", fixes="-F --format --auto-correct"),
    # Ruby
    Runner("rspec", "test", "ruby", "rspec", options=(others.RSPEC,), never="--dry-run --init"),
    Runner("rails test|rails t", "test", "ruby", "minitest", options=(others.MINITEST,)),
    Runner("rubocop|standardrb", "lint", "ruby", "rubocop", options=(others.RUBOCOP,),
           fixes="-a -A -x --autocorrect --autocorrect-all --auto-correct --fix"),
    Runner("ruby -c", "lint", "ruby", options=(others.MINITEST,)),
    Runner("srb tc|steep check", "typecheck", "ruby"),
    # PHP
    Runner("phpunit|pest|paratest|artisan test", "test", "php", "phpunit", options=(others.PHPUNIT,),
           never="--list-tests --list-suites --list-groups"),
    Runner("phpstan|phpstan analyse|phpstan analyze|psalm", "typecheck", "php", "phpstan",
           options=(others.PHP_LINTERS,)),
    Runner("phpcs|php -l", "lint", "php", "phpcs", options=(others.PHP_LINTERS,)),
    Runner("php-cs-fixer fix|pint", "lint", "php", options=(others.PHP_LINTERS,), needs="--dry-run --test"),
    # Elixir
    Runner("mix test", "test", "elixir", "exunit elixirc", options=(others.MIX,)),
    Runner("mix compile", "build", "elixir", "elixirc", "ignored", options=(others.MIX,), quiet=True),
    Runner("mix credo", "lint", "elixir", "credo", options=(others.MIX,), never="explain"),
    Runner("mix format", "lint", "elixir", "mix-format", options=(others.MIX,), needs="--check-formatted", quiet=True),
    Runner("mix dialyzer", "typecheck", "elixir", "dialyzer", "ignored", options=(others.MIX,), never="--plt"),
    # Swift
    Runner("swift test", "test", "swift", "xctest compiler", "ignored", options=(compiled.SWIFT,),
           never="list --list-tests -l"),
    Runner("swift build", "build", "swift", "swift-build compiler", "ignored", options=(compiled.SWIFT,),
           never="--show-bin-path"),
    Runner("swiftlint|swiftlint lint", "lint", "swift", "swiftlint", fixes="--fix --autocorrect", never="rules"),
    Runner("swiftformat", "lint", "swift", needs="--lint"),
    # C and C++
    Runner("ctest", "test", "c", "ctest", "ignored", options=(compiled.CTEST,), never="-N --show-only"),
    Runner("meson test", "test", "c", "meson", "names", options=(compiled.MESON_TEST,), never="--list"),
    Runner("cmake --build|meson compile|ninja", "build", "c", "ninja compiler make", "ignored",
           options=(compiled.C_BUILD,), never="clean -t -n"),
    Runner("gcc|g++|clang|clang++|cc|c++", "build", "c", "compiler", options=(compiled.C_COMPILERS,),
           never="-E -v -dumpversion -M -MM", quiet=True),
    Runner("clang-tidy|cppcheck", "lint", "c", "compiler", options=(compiled.C_LINTERS,), fixes="--fix -fix"),
    Runner("clang-format", "lint", "c", "compiler", options=(compiled.C_LINTERS,), needs="--dry-run -n", fixes="-i"),
    # Others
    Runner("bats", "test", "shell", "tap bats rspec", options=(others.BATS,), never="-c --count"),
    Runner("shellcheck", "lint", "shell", "shellcheck", options=(others.SHELLCHECK,), quiet=True),
    Runner("bash -n|sh -n|zsh -n", "lint", "shell", "shell-syntax", quiet=True),
    Runner("shfmt", "lint", "shell", options=(others.SHFMT,), needs="-d", fixes="-w"),
    Runner("actionlint|github-actionlint|yamllint|hadolint", "lint", "config", "located",
           options=(others.TEXT_LINTERS,), quiet=True),
    Runner("markdownlint|markdownlint-cli2|markdownlint-cli|vale|codespell|typos", "lint", "prose",
           "located markdownlint vale",
           options=(others.TEXT_LINTERS,), fixes="--fix -w", never="sync ls-config", quiet=True),
    Runner("mkdocs build|sphinx-build|mdbook build", "build", "prose", "", "ignored", options=(others.DOCS_BUILD,)),
    Runner("pre-commit run|prek run", "lint", "", "pre-commit", "parts", options=(others.PRE_COMMIT,)),
    Runner("hk check", "lint", "", "", "ignored", options=(others.PRE_COMMIT,), fixes="--fix"),
    Runner("terraform validate", "lint", "config", "", "ignored"),
    Runner("dart test|flutter test", "test", "dart", "dart", options=(others.DART,)),
    Runner("dart analyze|flutter analyze", "lint", "dart", "dart", options=(others.DART,)),
    Runner("bazel test|zig build test|zig test", "test", "", "bazel", "parts", options=(others.BAZEL,)),
    Runner("bazel build|zig build|docker build", "build", "", "", "parts", options=(others.BAZEL, others.DOCKER_BUILD)),
)
# fmt: on
