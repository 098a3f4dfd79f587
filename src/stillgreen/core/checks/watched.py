"""The environment variables that the witness writes down. `shell/programs/variables.py` says what each does.

They are listed apart from that, so that the hook at a session's start need not load the shell judge.
"""

#: The variables that runners are known to read, and that narrow or vary a run. None of them holds a secret.
WATCHED_VARIABLES = frozenset(
    """
    PYTEST_ADDOPTS PYTEST_PLUGINS PYTHONWARNINGS PYTHONOPTIMIZE UV_PYTHON TOXENV TOX_SKIP_ENV NOXSESSION SKIP
    GOFLAGS GOOS GOARCH GOEXPERIMENT RUSTFLAGS CARGO_BUILD_TARGET NEXTEST_PROFILE NODE_OPTIONS
    SPEC SPEC_OPTS TEST TESTS TESTOPTS ARGS TESTARGS TEST_ARGS PYTEST_ARGS MAVEN_ARGS GTEST_FILTER
    """.split()
)
