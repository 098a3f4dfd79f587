"""The options of Python's checks."""

from stillgreen.shell.programs.options.rows import Options

PYTEST = Options(
    harmless="""
    -x --exitfirst --maxfail= -s --capture= -r= --report-chars= -l --showlocals --no-showlocals --tb= --xfail-tb
    --show-capture= --full-trace --color= --code-highlight= --verbosity= --no-header --no-summary --no-fold-skipped
    --force-short-summary --disable-warnings --disable-pytest-warnings --durations= --durations-min= --junitxml=
    --junit-prefix= --log-*= --basetemp= --cache-clear --ff --failed-first --nf --new-first --lfnf= --assert= --pdb
    --pdbcls= --trace --trace-config --setup-show --keep-duplicates --continue-on-collection-errors --import-mode=
    --doctest-report= --doctest-continue-on-failure --rootdir=.|$PWD --confcutdir=
    -n= --numprocesses= --maxprocesses= --dist= --max-worker-restart= --forked --timeout-method= --session-timeout=
    --cov= --cov-report= --cov-config= --cov-append --cov-branch --cov-context= --no-cov-on-fail
    --html= --self-contained-html --json-report --json-report-*= --report-log= --alluredir= --instafail
    --randomly-seed= --random-order --random-order-*= --hypothesis-show-statistics --hypothesis-seed=
    --hypothesis-verbosity= --hypothesis-explain --reuse-db --create-db --asyncio-mode= --benchmark-disable
    --reruns-delay= --snapshot-details --headed --screenshot= --video= --tracing=
    -p=no:cacheprovider|no:randomly|no:random_order|no:xdist|no:sugar|no:logging|no:faulthandler|xdist|pytester
    -o|--override-ini=cache_dir*|log_*|console_output_style*|junit_*|faulthandler_*|timeout*|verbosity_*|tmp_path_*
    -c|--config-file=pyproject.toml|pytest.ini|pytest.toml|setup.cfg|tox.ini
    -W|--pythonwarnings=default*|always*|once*|module*
    """,
    stricter="""
    -W|--pythonwarnings=error* --max-warnings= --strict-markers --strict-config --runxfail --cov-fail-under=
    --runslow --run-slow-tests --run-integration --run-e2e --run-network --run-all --doctest-modules --doctest-glob=
    --count= --flake-finder --mypy --ruff --flake8 --black --nbval --nbmake
    -o|--override-ini=xfail_strict=true|xfail_strict=True|filterwarnings=error*
    """,
    # A threshold may be above the project's own or below it.
    relaxing="--no-cov --cov-fail-under= --cov-fail-under=0 -p=no:cov|no:pytest_cov --reruns=",
    varying="""
    -p= --disable-plugin-autoload --ds= --dc= --nomigrations --migrations --hypothesis-profile= --browser= --base-url=
    --record-mode= -o|--override-ini=addopts=|pythonpath*|asyncio_*
    """,
    narrowing="""
    -m= --deselect= --ignore= --ignore-glob= --lf|--last-failed --sw|--stepwise --sw-skip|--stepwise-skip --testmon
    --picked --splits= --group= --benchmark-skip --benchmark-only -W|--pythonwarnings=ignore* -p=no:warnings
    """,
    replacing="-c|--config-file= -o|--override-ini= -W|--pythonwarnings= --rootdir= --pyargs --noconftest",
    names="-k=",
)
UNITTEST = Options(
    harmless="""
    -b --buffer -f --failfast -c --catch --locals --durations= -t|--top-level-directory=
    -s|--start-directory=.|tests|test -p|--pattern=test[*].py|test_[*].py
    """,
    narrowing="-p|--pattern=",
    names="-k=",
    parts="-s|--start-directory=",
)
DJANGO = Options(
    harmless="""
    -v|--verbosity= --parallel= --keepdb --noinput --failfast -b --buffer -r --reverse --shuffle --timing --traceback
    --debug-sql --durations= --force-color --no-faulthandler --pdb
    """,
    varying="--settings= --debug-mode",
    narrowing="--tag= --exclude-tag= -p|--pattern=",
    names="-k=",
)
TOX = Options(
    harmless="""
    -p|--parallel= -o --parallel-live --parallel-no-spinner -r --recreate --workdir= --colored= --result-json=
    --develop --hashseed= --skip-missing-interpreters -c|--conf=tox.ini|tox.toml|pyproject.toml
    """,
    narrowing="--skip-env= --skip-pkg-install",
    replacing="-c|--conf= -x|--override= --installpkg= --root=",
    parts="-e= -f= -m=",
)
NOX = Options(
    harmless="""
    -r --reuse-existing-virtualenvs --reuse-venv= -x --stop-on-first-error --envdir= --report= --forcecolor
    --non-interactive -db|--default-venv-backend= -fb|--force-venv-backend= --no-venv
    """,
    stricter="--error-on-missing-interpreters --error-on-external-run",
    narrowing="-p|--python|--pythons= -R --no-install",
    replacing="-f|--noxfile=",
    parts="-s|-e|--session|--sessions= -t|--tags= -k|--keywords=",
)
HATCH_TEST = Options(
    harmless="-c --cover --cover-quiet -p --parallel -r --randomize",
    stricter="--all|-a",
    varying="--python|-py=",
)
RUFF = Options(
    harmless="""
    -s -n -e -o|--output-file= --statistics --show-fixes --show-source --no-fix --unsafe-fixes --no-unsafe-fixes
    --exit-non-zero-on-fix --exit-non-zero-on-format --force-exclude --respect-gitignore --fixable= --unfixable=
    --config=pyproject.toml|ruff.toml|.ruff.toml
    """,
    stricter="--extend-select= --ignore-noqa --no-respect-gitignore",
    varying="--line-length= --target-version= --preview --no-preview",
    narrowing="--select= --ignore= --extend-ignore= --exclude= --extend-exclude= --per-file-ignores= --range=",
    replacing="--config= --isolated --stdin-filename=",
)
#: With these, ruff's linter says nothing of the faults that it cannot fix.
RUFF_CHECK = Options(narrowing="--diff --fix-only --add-noqa")
PYTHON_FORMATTERS = Options(
    harmless="--diff --fast --safe -W|--workers= -j= --config=pyproject.toml --settings-path=pyproject.toml|.",
    varying="""
    --line-length|-l= --target-version|-t= --profile= --skip-string-normalization|-S --skip-magic-trailing-comma|-C
    --preview
    """,
    narrowing="--exclude= --extend-exclude= --force-exclude= --include= --skip= --skip-glob= --line-ranges=",
    replacing="--config= --settings-path=",
)
FLAKE8 = Options(
    harmless="""
    --count --statistics --show-source --benchmark -j= --output-file= --tee --config=.flake8|setup.cfg|tox.ini
    """,
    stricter="--extend-select= --max-complexity= --disable-noqa",
    varying="--max-line-length=",
    narrowing="--select= --ignore= --extend-ignore= --exclude= --extend-exclude= --per-file-ignores=",
    replacing="--config=",
)
PYLINT = Options(
    harmless="""
    -j= -f= -r|--reports= -s|--score= --msg-template= --output= --persistent= --recursive=
    --rcfile=.pylintrc|pylintrc|pyproject.toml
    """,
    varying="--fail-under= --max-line-length= --load-plugins= --py-version=",
    narrowing="--disable|-d= --enable|-e= -E|--errors-only --ignore= --ignore-paths= --ignore-patterns=",
    replacing="--rcfile=",
)
BANDIT = Options(
    harmless="-r --recursive -f= -o|--output= -n= -c|--configfile=pyproject.toml|.bandit",
    relaxing="-l -i --severity-level= --confidence-level=",
    narrowing="-x|--exclude= -s|--skip= -t|--tests= -b|--baseline=",
    replacing="-c|--configfile=",
)
MYPY = Options(
    harmless="""
    --pretty --no-pretty --show-* --hide-* --error-summary --no-error-summary --color-output --no-color-output
    --incremental --no-incremental --sqlite-cache --install-types --non-interactive --junit-xml= --*-report=
    -O|--output= --namespace-packages --explicit-package-bases --config-file=pyproject.toml|mypy.ini|.mypy.ini|setup.cfg
    --cache-fine-grained --skip-version-check --skip-cache-mtime-checks --tb -n|--num-workers= --junit-format=
    """,
    stricter="""
    --disallow-* --warn-* --strict-* --check-untyped-defs --no-implicit-optional --no-implicit-reexport --extra-checks
    --enable-error-code=
    """,
    relaxing="--ignore-missing-imports --allow-* --no-warn-* --no-strict-optional --follow-imports= --no-site-packages",
    varying="--python-version= --platform= --python-executable=",
    narrowing="--exclude= --disable-error-code=",
    replacing="--config-file= -c|--command=",
    parts="-p|--package= -m|--module=",
)
PYRIGHT = Options(
    harmless="--outputjson --stats --threads --level= -p|--project=.|pyproject.toml|pyrightconfig.json",
    stricter="--warnings --error-on-warning --error=",
    relaxing="--skipunannotated --ignore= --warn=",
    varying="--python-version= --python-platform= --python-path= --python= --venv-path=",
    narrowing="--exclude=",
    parts="-p|--project=",
)
COMPILEALL = Options(harmless="-f -j= -b", narrowing="-x= -l")
PYTHON_BUILD = Options(
    harmless="-o|--out-dir= -n --no-isolation --no-build-isolation --clean --clear --installer=",
    stricter="--no-sources --all|--all-packages",
    varying="--wheel|-w --sdist|-s --python|-p= --target|-t=",
    parts="--package=",
)
