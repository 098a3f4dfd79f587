"""What the judge makes of a command by its words alone: its checks, and whether it writes."""

import pytest

from stillgreen import judge

KINDS = {
    "test": """
        python3.12 -m pytest; .venv/bin/pytest; uv run --with x pytest; poetry run pytest; timeout -k 1 60 pytest
        env CI=1 pytest; mise exec -- go test ./...; rtk cargo +nightly test; docker exec -e A=1 app pytest
        docker compose exec web rspec; npx -y vitest run; pnpm vitest; pnpm --filter ui test; yarn test; bun run test
        npm run test:unit; make -j 4 test; just test; ./scripts/test.sh; python manage.py test; tox; ./mvnw verify
        pnpm --filter web exec vitest run; uv --directory api run pytest; hatch run test; ninja -C build test
    """,
    "lint": """
        ruff check; ruff format --check; cargo fmt -- --check; gofmt -l .; go vet ./...; bash -n a.sh; npm run check
        mise run lint:go; tox -e lint; prettier --check .; mix credo; rubocop; pre-commit run -a; npm run format:check
        .mise/tasks/lint/go; ./mise-tasks/lint/shell.sh; tasks/lint/docs
    """,
    "typecheck": "mypy; npx tsc --noEmit; cargo check; npm run type-check; make typecheck; phpstan analyse",
    "build": """
        go test -c; cargo test --no-run; make; cmake --build b; dotnet build; swift build; mvn package -DskipTests
        python -m build; ./gradlew testClasses; cargo nextest run --no-run
    """,
}


@pytest.mark.parametrize(
    ("command", "kind"),
    [(c.strip(), kind) for kind, text in KINDS.items() for c in text.strip().replace("\n", ";").split(";")],
)
def test_a_check_is_known_by_its_kind(command, kind):
    assert [check.kind for check in judge(command, "", 0).checks] == [kind]


@pytest.mark.parametrize(
    ("command", "kinds"),
    [
        ("nx affected --target=test", ["test"]),
        ("npx nx affected --base=main -t=test --parallel", ["test"]),
        ("nx run-many -t lint test --skip-nx-cache", ["lint", "test"]),
        ("nx run-many --targets=build,deploy,test", ["build", "test"]),
        ("nx test api -t lint", ["test"]),
        ("nx affected --target=deploy", []),
    ],
)
def test_each_target_of_nx_is_a_task(command, kinds):
    assert [check.kind for check in judge(command, "", 0).checks] == kinds


@pytest.mark.parametrize(
    "command",
    [
        "pytest --version",
        "pytest --collect-only -q",
        "mypy -V",
        "jest -v",
        "go test -n ./...",
        "npm test -- --help",
        "make -n test",
        "golangci-lint version",
        "ruff format .",
        "git diff --check",
        "echo pytest",
        "which pytest",
        "command -v pytest",
        "pip install pytest",
        "grep -r 'go test' .",
        "git commit -m 'run pytest && make test'",
        "cat <<EOF\npytest\nEOF",
        "# pytest",
        "test -f a.py",
        "npm run test:watch",
        "./check-inputs.sh",
        "tools/lint/generate-rules.sh",
        "docker compose",
    ],
)
def test_a_query_or_a_mention_is_no_check(command):
    assert judge(command, "", 0).checks == []


@pytest.mark.parametrize(
    ("command", "partial"),
    [
        ("pytest -q -n 4 tests/", False),
        ("pytest -kone", True),
        ("PYTEST_ADDOPTS='-k one' pytest", True),
        ("env PYTEST_ADDOPTS=--lf uv run pytest", True),
        ("export PYTEST_ADDOPTS='-m slow'; pytest", True),
        ("PYTEST_ADDOPTS=-q pytest", False),
        ("go test ./...", False),
        ("npm test -- a.test.ts", True),
    ],
)
def test_a_narrowed_run_is_partial(command, partial):
    assert judge(command).checks[0].partial is partial


@pytest.mark.parametrize("unit", ["a|", "a)", "a`<"])
def test_what_would_choke_the_parser_is_not_judged(unit):
    judged = judge(unit * 60_000)
    assert judged.checks == []
    assert judged.writes is None


WRITES = {
    True: [
        "sed -i '' s/a/b/ a.py",
        "sed -n '1p' -i a.py",
        "perl -pi -e s/a/b/ a.py",
        "echo x > a.py",
        "sort -u -o a.py a.py",
        "ls | tee a.py",
        "find . -name '*.py' | xargs sed -i s/a/b/",
        "find . -name '*.py' -exec rm {} +",
        "find src/cache -name '*.py' -delete",
        "find . -name cache.py -exec sed -i s/a/b/ {} +",
        "git stash",
        "cargo fmt",
        "eslint --fix .",
        "npm run lint:fix",
        "python -c \"open('a.py', 'w').write('')\"",
    ],
    False: [
        "sed -n 1p a.py",
        "pytest > /tmp/log 2>&1",
        "git commit -am x",
        "npm install",
        "python -c 'print(1)'",
        "",
        "find . -name __pycache__ -exec rm -r {} +",
        "find ~/.cache/tool -delete",
        "find . -name '*.pyc' -delete",
    ],
    None: ["./deploy.sh", "python tool.py", "npm run check", "echo $(./tool)", "unheard-of --flag"],
}


@pytest.mark.parametrize(("command", "writes"), [(c, writes) for writes, commands in WRITES.items() for c in commands])
def test_a_command_writes_or_does_not_or_cannot_be_told(command, writes):
    assert judge(command, "", 0).writes is writes


def test_a_configured_pattern_matches_only_from_the_programs_name(tmp_path):
    config = tmp_path / "config.toml"
    config.write_text("[checks]\ntest = ['verify-all\\.sh']")
    for command, kinds in [
        ("./verify-all.sh -v", ["test"]),
        ("bash verify-all.sh", ["test"]),
        ("cat verify-all.sh", []),
    ]:
        assert [check.kind for check in judge(command, "", 0, config=config).checks] == kinds
