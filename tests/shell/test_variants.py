"""What options, variables and wrappers do to a check's identity. Each table has one kind of them."""

import pytest

from stillgreen.core.checks.scope import covers
from stillgreen.core.checks.watched import WATCHED_VARIABLES
from stillgreen.core.settings import Patterns
from stillgreen.shell import plan
from stillgreen.shell.programs.variables import holds_secret


def steps_of(command):
    return plan(command, "/work/shop", Patterns()).checks


def scope_of(command):
    return steps_of(command)[-1].checks[0].scope


def pairs(table):
    """Return each command with the plain one above it. The commands on one line are separated by ` ¦ `."""
    return [
        pytest.param(plain, command.strip(), id=command.strip())
        for plain, lines in table.items()
        for command in lines.strip().replace("\n", "¦").split("¦")
    ]


HARMLESS = {
    "pytest": """
        pytest -xvs ¦ pytest -qq -rA --tb=short -n4 ¦ pytest -n auto --durations 10 --maxfail=1 -p no:cacheprovider
        pytest --cov --cov-report term-missing ¦ pytest -o log_cli=true --log-cli-level DEBUG --timeout 60
        pytest -c pyproject.toml --rootdir=. ¦ CI=1 NO_COLOR=1 PYTHONPATH=src pytest ¦ PYTHONPATH=.:$PYTHONPATH pytest
        PYTEST_ADDOPTS='-q -x' pytest ¦ PYTEST_ADDOPTS= pytest ¦ GOFLAGS=-run=X ARGS=-kx pytest ¦ python3 -B -m pytest
        uv run --frozen --extra dev --with pytest-cov pytest ¦ .venv/bin/python3.12 -m pytest ¦ MODE=fast; pytest
        export MODE=fast; unset MODE; pytest ¦ (export MODE=fast); pytest ¦ export MODE=fast; env -u MODE pytest
        coverage run -m pytest ¦ export PATH=/opt/bin:$PATH; timeout -s KILL 60 pytest ¦ mise x -- pytest
    """,
    "ruff check": "ruff check --fix --output-format concise . ¦ PYTEST_ADDOPTS=--lf ruff check --no-cache",
    "mypy": "mypy --show-error-codes --no-incremental --pretty",
    "go test ./...": """
        go test -v -count=1 -timeout 5m -p 1 ./... ¦ GOCACHE=/tmp/go GOFLAGS=-mod=mod go test -cover ./...
        go test --count 1 -failfast -json ./... ¦ GIT_CONFIG_GLOBAL=/dev/null go test ./...
    """,
    "go build ./...": "GOFLAGS=-run=X go build -o /dev/null ./...",
    "cargo test": """
        RUST_BACKTRACE=1 cargo test -q --locked --no-fail-fast -- --nocapture --test-threads=1 ¦ cargo -q test
        cargo test --manifest-path Cargo.toml
    """,
    "cargo fmt --check": "cargo fmt --all -- --check",
    "jest": "npx -y jest --runInBand --ci --silent ¦ NODE_OPTIONS=--max-old-space-size=4096 jest --run-in-band",
    "vitest": "NODE_ENV=test pnpm vitest run --reporter=dot --config ./vitest.config.ts ¦ npx vitest@latest --run",
    "tsc": "tsc --noEmit --pretty false -p tsconfig.json",
    "npm test": "pnpm -w test ¦ npm -s test ¦ npm test --silent -- --run --reporter dot",
    "yarn test": "CI=true yarn test --watchAll=false",
    "make test": "make -j8 -sk test V=1 ¦ make test ARGS=-v ¦ GOCACHE=/tmp/go make --no-print-directory test",
    "mvn test": "./mvnw -B -q -ntp -T1C test -Dstyle.color=never",
    "gradle test": "./gradlew test --no-daemon --console plain --stacktrace",
    "turbo test": "turbo run test --force --output-logs=errors-only",
    "tox": "tox -p -r ¦ tox -- -x -q",
    "dotnet test": "dotnet test --no-restore -v q --nologo ¦ dotnet build && dotnet test --no-build",
    "rspec": "RAILS_ENV=test bundle exec rspec -fd --fail-fast",
}
STRICTER = {
    "pytest": """
        pytest -Werror ¦ pytest -W error::DeprecationWarning ¦ pytest --runslow
        python -W error -m pytest ¦ PYTHONWARNINGS=error pytest ¦ PYTEST_ADDOPTS=-Werror pytest ¦ API_KEY=abc pytest
    """,
    "mypy": "mypy --strict ¦ mypy --disallow-untyped-defs",
    "go test ./...": "go test -race ./... ¦ GOFLAGS=-race go test ./... ¦ go test -tags slow ./...",
    "cargo clippy": "cargo clippy -- -D warnings ¦ cargo clippy --all-targets ¦ RUSTFLAGS=-Dwarnings cargo clippy",
    "cargo test": "cargo test --workspace ¦ cargo test -- --include-ignored",
    "eslint .": "eslint . --max-warnings 0",
    "npm test": "npm test -- --coverage ¦ pnpm -r test ¦ npm test --workspaces",
    "mix compile": "mix compile --warnings-as-errors",
}
RELAXED = {
    "pytest": "pytest --no-cov ¦ pytest --cov-fail-under=0",
    "mypy": "mypy --ignore-missing-imports",
    "tsc": "tsc --skipLibCheck ¦ tsc --strict false",
}
OTHER_CONDITIONS = {
    "pytest": """
        uv run -p 3.9 pytest ¦ uv run --with 'django==4.2' pytest ¦ python3.9 -m pytest ¦ UV_PYTHON=3.9 uv run pytest
        BACKEND=redis pytest ¦ export BACKEND=redis; pytest ¦ BACKEND=redis; export BACKEND; pytest
        set -a; BACKEND=redis; pytest ¦ env TZ=UTC pytest ¦ BACKEND=redis bash -c pytest ¦ conda run -n old pytest
        uv run -p 3.9 sh -c pytest ¦ docker run -v $PWD:/app shop pytest ¦ docker compose run --build web pytest
        docker run --mount type=bind,source=.,target=/app shop pytest ¦ docker run -v "$(pwd)":/app shop pytest
    """,
    "pytest --cov": "pytest --cov --cov-fail-under 90",
    "cargo test": "cargo +nightly test ¦ rustup run nightly cargo test ¦ cargo test --release",
    "go build ./...": "GOOS=windows go build ./...",
    "eslint .": "npx eslint@8 .",
    "npm test": "mise x node@18 -- npm test ¦ BACKEND=redis npm test",
    "make test": "DATABASE_URL=postgres://db/shop make test ¦ make test CC=clang",
}
NARROWER = {
    "pytest": """
        PYTEST_ADDOPTS='-k misc' pytest ¦ export PYTEST_ADDOPTS=--lf; pytest ¦ pytest --cov -k one ¦ pytest -xk one
        PYTEST_ADDOPTS=--lf sh -c pytest ¦ PYTEST_ADDOPTS="$PYTEST_ADDOPTS -m quick" pytest ¦ pytest -W ignore
    """,
    "go test ./...": "GOFLAGS=-run=X go test ./... ¦ go test -count=0 ./... ¦ go test -exec=true ./...",
    "make test": """
        ARGS="-k misc" make test ¦ make test ARGS="-k misc" ¦ GOFLAGS=-short make test ¦ TESTS=a.py make test
    """,
    "tox": "tox -- -k x ¦ tox -- tests/test_a.py ¦ TOXENV=lint tox",
    "turbo test": "turbo run test --affected",
    "nx run-many -t test": """
        nx affected -t test ¦ nx run-many -t test --exclude=api ¦ nx run-many -t test -p api ¦ nx run api:test
        nx affected --target=test ¦ nx affected --base main --target test ¦ nx run-many --target=test -p api web
    """,
    "playwright test": "playwright test --only-changed",
    "ruff check": "ruff check --diff",
    "dotnet test": """
        dotnet test --no-build ¦ dotnet build && sed -i s/a/b/ A.cs && dotnet test --no-build
        dotnet build; dotnet test --no-build ¦ dotnet build | tail && dotnet test --no-build
    """,
    "swift test": "swift test --skip-build",
    "gradle test": "gradle test -x :api:test",
    "jest": "pnpm --filter ui exec jest ¦ npx -w ui jest",
    "npm test": "npm test --prefix ../other ¦ npm test -w ui",
    "mvn test": "mvn test -Dmaven.test.failure.ignore=true",
    "rake test": "rake test TEST=test/a_test.rb",
}
SOMETHING_ELSE = {
    "pytest": """
        pytest -c smoke.ini ¦ pytest -o testpaths=tests/unit ¦ pytest --unheard-of ¦ pytest -xZ ¦ pytest --pyargs shop
        pytest --rootdir ../other ¦ SKIP_SLOW=1 pytest ¦ PYTHONPATH=../other/src pytest ¦ python -O -m pytest
        uv run --project ../other pytest ¦ uv run --unheard-of pytest ¦ docker run shop:v1 pytest
        docker run -v data:/data shop pytest ¦ docker run -v ./tests:/app/tests shop pytest ¦ docker exec web pytest
        docker compose -f a.yml --profile b exec -T web pytest ¦ kubectl -n shop exec web -c app -- pytest
        ssh -p 22 ci pytest -q ¦ ssh ci 'pytest -q' ¦ docker run shop sh -c 'pytest -q'
    """,
    "go test ./...": "go test -pizza ./... ¦ go test -overlay o.json ./...",
    "jest": "jest -c jest.smoke.js",
    "npm test": "npm test -- --unheard-of ¦ TEST_FILTER=a npm test",
    "make test": "T=login make test ¦ make test PKG=./a ¦ make -f other.mk test",
    "mvn test": "mvn test -Pquick ¦ mvn test -Dunheard.of=1",
}


def relation(plain, command):
    """Return whether the command is partial, whether it covers the plain one, and whether that covers it."""
    scope = scope_of(command)
    return scope.partial, covers(scope, scope_of(plain)), covers(scope_of(plain), scope)


@pytest.mark.parametrize(("plain", "command"), pairs(HARMLESS))
def test_a_harmless_setting_leaves_the_same_check(plain, command):
    assert scope_of(command) == scope_of(plain)


@pytest.mark.parametrize(("plain", "command"), pairs(STRICTER))
def test_a_stricter_run_covers_the_plain_one_and_is_not_covered_by_it(plain, command):
    assert relation(plain, command) == (False, True, False)


@pytest.mark.parametrize(("plain", "command"), pairs(RELAXED))
def test_a_run_with_a_gate_switched_off_is_whole_but_does_not_cover_the_plain_one(plain, command):
    assert relation(plain, command) == (False, False, True)


@pytest.mark.parametrize(("plain", "command"), pairs(OTHER_CONDITIONS))
def test_a_run_under_other_conditions_is_whole_and_neither_covers_the_other(plain, command):
    assert relation(plain, command) == (False, False, False)


@pytest.mark.parametrize(("plain", "command"), pairs(NARROWER))
def test_a_narrower_run_is_partial_and_the_plain_one_covers_it(plain, command):
    assert relation(plain, command) == (True, False, True)


@pytest.mark.parametrize(("plain", "command"), pairs(SOMETHING_ELSE))
def test_what_may_check_something_else_is_partial_and_neither_covers_the_other(plain, command):
    assert relation(plain, command) == (True, False, False)


def test_ignored_tests_alone_are_partial_and_covered_only_by_a_run_that_includes_them():
    assert relation("cargo test", "cargo test -- --ignored") == (True, False, False)
    assert relation("cargo test -- --include-ignored", "cargo test -- --ignored") == (True, False, True)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("pytest -Werror", "python -W error -m pytest"),
        ("uv run -p 3.9 pytest", "python3.9 -m pytest"),
        ("cargo clippy -- -Dwarnings", "cargo clippy -- --deny warnings"),
        ("cargo +nightly test -r", "rustup run nightly cargo test --release"),
    ],
)
def test_two_spellings_are_one_check(one, other):
    assert scope_of(one) == scope_of(other)


@pytest.mark.parametrize(
    "command",
    [
        "go test -C ../other ./...",
        "go -C ../other test ./...",
        "cargo test --manifest-path ../other/Cargo.toml",
        "swift test --package-path ../other",
        "vitest run --root=../other",
        "mise x -C ../other -- pytest",
    ],
)
def test_a_run_belongs_to_the_folder_that_an_option_names(command):
    assert scope_of(command).directory == "/work/other"


def test_what_runs_on_another_machine_changes_no_file_here():
    assert plan("ssh ci 'sed -i s/a/b/ a.py && ruff check --fix'", "/work/shop", Patterns()).changes == []


@pytest.mark.parametrize(
    "command",
    [
        "API_KEY=hunter2hunter2 pytest",
        "export DATABASE_URL=postgres://me:hunter2hunter2@db/shop; pytest",
        "PYTEST_ADDOPTS='--token hunter2hunter2' pytest",
        "uv run --token=hunter2hunter2 pytest",
        "docker run -e API_KEY=hunter2hunter2 shop pytest",
        "make test API_KEY=hunter2hunter2",
    ],
)
def test_a_secret_reaches_neither_a_scope_nor_a_shown_command(command):
    (step,) = steps_of(command)
    assert "hunter2" not in repr(step.checks) + step.shown


SHOWN = {
    "export BACKEND=redis CI=1; pytest -q | tail": "BACKEND=redis pytest -q",
    "PYTHONPATH=src PYTEST_ADDOPTS='-k a' pytest": "PYTHONPATH=src PYTEST_ADDOPTS='-k a' pytest",
    "env BACKEND=redis pytest": "env BACKEND=redis pytest",
    "API_KEY=hunter2hunter2 pytest": "API_KEY=$API_KEY pytest",
    "docker run shop sh -c 'pytest -q'": "docker run shop sh -c 'pytest -q'",
    "for f in a.py b.py; do pytest -q $f; done": "pytest -q a.py b.py",
    "V='3.9 3.12'; for v in $V; do uv run -p $v pytest; done": "for v in 3.9 3.12; do uv run -p $v pytest; done",
    "for n in 1 2 3; do pytest -q; done": "pytest -q",
    "for f in $(git ls-files tests); do pytest $f; done": "pytest $(git ls-files tests)",
    "for f in a.py $MORE; do pytest $f; done": "pytest a.py $MORE",
    "ls | while read f; do pytest -q $f -k $f-x; done": "pytest -q",
}


@pytest.mark.parametrize(("command", "shown"), SHOWN.items())
def test_the_command_that_is_shown_can_be_run_as_it_stands(command, shown):
    assert [step.shown for step in steps_of(command)] == [shown]


@pytest.mark.parametrize("name", sorted(WATCHED_VARIABLES))
def test_each_watched_variable_changes_some_check_and_holds_no_secret(name):
    plain = ["pytest", "make test", "go test", "cargo nextest run", "pre-commit run -a"]
    assert any(scope_of(f"{name}=unheard-of {command}") != scope_of(command) for command in plain)
    assert not holds_secret(name, "x")
