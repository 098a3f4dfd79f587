"""What each environment variable does to a check. The cells are written as `rows` explains, with names for options."""

from msgspec import Struct

from stillgreen.shell.programs.options.compiled import CARGO, GO
from stillgreen.shell.programs.options.javascript import NODE
from stillgreen.shell.programs.options.others import MINITEST, RSPEC
from stillgreen.shell.programs.options.python import PYTEST
from stillgreen.shell.programs.options.rows import Options
from stillgreen.shell.programs.options.tasks import HANDED_ON, own_options


class Readers(Struct, frozen=True):
    """Variables that only some checks read. To all others they are harmless."""

    variables: Options
    #: They are read by the runners of this language, and by any task that may run one. With "", only by tasks.
    language: str = ""
    #: Of the runners, only these read them. They are separated by `|`.
    tools: str = ""
    #: Only checks of this kind read them.
    kind: str = ""
    #: Their value is more options, to be looked up in these rows.
    options: tuple[Options, ...] = ()


_PYTEST_TOOLS = "pytest|hatch test"
_RUSTC = Options(harmless="-C=debuginfo*|link-arg*|linker*|target-cpu*|incremental*", varying="-C= --cfg=")

# fmt: off
READ_BY_SOME = (
    Readers(Options(replacing="PYTEST_ADDOPTS"), "python", _PYTEST_TOOLS, "test", options=(PYTEST,)),
    Readers(Options(varying="PYTEST_PLUGINS PYTEST_DISABLE_PLUGIN_AUTOLOAD"), "python", _PYTEST_TOOLS, "test"),
    Readers(Options(harmless="PYTHONWARNINGS=default*|always*|once* PYTHONOPTIMIZE=0",
                    stricter="PYTHONWARNINGS=error* PYTHONDEVMODE PYTHONASYNCIODEBUG",
                    relaxing="PYTHONWARNINGS=ignore*", replacing="PYTHONWARNINGS PYTHONOPTIMIZE"),
            "python", kind="test"),
    Readers(Options(varying="UV_PYTHON UV_RESOLUTION"), "python"),
    Readers(Options(narrowing="TOXENV TOX_SKIP_ENV NOXSESSION"), "python", "tox|nox"),
    Readers(Options(replacing="GOFLAGS"), "go", options=(GO,)),
    Readers(Options(varying="GOOS GOARCH GOARM GOAMD64 GOEXPERIMENT"), "go"),
    Readers(Options(replacing="RUSTFLAGS RUSTDOCFLAGS"), "rust", options=(CARGO, _RUSTC)),
    Readers(Options(varying="CARGO_BUILD_TARGET RUSTUP_TOOLCHAIN"), "rust"),
    Readers(Options(replacing="NEXTEST_PROFILE"), "rust", "cargo nextest run", "test"),
    Readers(Options(replacing="NODE_OPTIONS"), "js", options=(NODE,)),
    Readers(Options(replacing="SPEC_OPTS"), "ruby", kind="test", options=(RSPEC,)),
    Readers(Options(replacing="TESTOPTS"), "ruby", kind="test", options=(MINITEST,)),
    Readers(Options(replacing="MAVEN_ARGS"), "jvm", "mvn", options=own_options("mvn")),
    Readers(Options(narrowing="GTEST_FILTER"), "c", kind="test"),
    Readers(Options(narrowing="TEST TESTS SPEC"), "ruby", kind="test"),
    Readers(Options(narrowing="TEST TESTS SPEC")),
    Readers(Options(replacing="ARGS TESTARGS TEST_ARGS PYTEST_ARGS TESTFLAGS TEST_FLAGS"), options=HANDED_ON),
)
# fmt: on

#: A variable that is listed here only with some values makes another variant with any other.
ANY_PROGRAM = Options(
    harmless="""
    CI TERM COLUMNS LINES *_COLOR *_COLORS CLICOLOR* COLORTERM PAGER EDITOR V VERBOSE *_VERBOSE QUIET DEBUG *LOG_LEVEL
    LOGLEVEL *_LOG *_TIMEOUT TIMEOUT *_TIMEOUT_MS *_THREADS *_WORKERS *_JOBS JOBS *_TELEMETRY* DO_NOT_TRACK
    HOME PATH SHELL USER TMPDIR TMP TEMP XDG_* *CACHE *CACHE_DIR *_CACHE_* *_HOME *_PROXY *_proxy SSL_CERT_* *_CA_BUNDLE
    LD_LIBRARY_PATH DYLD_* PKG_CONFIG_PATH LIBRARY_PATH CPATH SDKROOT DEVELOPER_DIR DISPLAY DEBIAN_FRONTEND
    LANG=C.UTF-8|en_US.UTF-8 LC_ALL=C.UTF-8|en_US.UTF-8 GIT_* GH_TOKEN GITHUB_TOKEN NPM_TOKEN
    MISE_YES MISE_QUIET MISE_EXPERIMENTAL MISE_TRUSTED_CONFIG_PATHS MISE_*_DIR DOCKER_* COMPOSE_* TESTCONTAINERS_*
    PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONPYCACHEPREFIX PYTHONIOENCODING PYTHONUTF8 PYTHONFAULTHANDLER
    PYTHONHASHSEED PYTHONNOUSERSITE PYTHONBREAKPOINT PYTHONTRACEMALLOC VIRTUAL_ENV UV_* PIP_* POETRY_* COVERAGE_*
    MPLBACKEND MPLCONFIGDIR QT_QPA_PLATFORM SDL_*DRIVER TOKENIZERS_PARALLELISM OBJC_DISABLE_INITIALIZE_FORK_SAFETY
    NODE_ENV=test NODE_NO_WARNINGS NODE_EXTRA_CA_CERTS NVM_DIR npm_config_* NPM_CONFIG_* COREPACK_* YARN_* HUSKY
    BUN_INSTALL BUN_TMPDIR TURBO_* NX_DAEMON NX_TUI PLAYWRIGHT_BROWSERS_PATH PLAYWRIGHT_HTML_* CHROME_BIN HEADLESS
    DEBUG_PRINT_LIMIT SKIP_ENV_VALIDATION TIMING
    GOPATH GOROOT GOBIN GOTMPDIR GOPROXY GOPRIVATE GOSUMDB GONOSUMDB GONOPROXY GOTOOLCHAIN=auto|local GO111MODULE=on
    GOMAXPROCS GOMEMLIMIT GOGC GOTRACEBACK GOTELEMETRY GOCOVERDIR
    RUST_BACKTRACE RUST_LIB_BACKTRACE RUST_MIN_STACK RUST_TEST_NOCAPTURE RUSTC_WRAPPER SCCACHE_* CARGO_TARGET_DIR
    CARGO_INCREMENTAL CARGO_TERM_* CARGO_NET_* CARGO_PROFILE_*_DEBUG SQLX_OFFLINE
    JAVA_OPTS MAVEN_OPTS GRADLE_OPTS SBT_OPTS ANDROID_SDK_ROOT DOTNET_* MSBUILD* NUGET_* CODE_SIGN*
    RAILS_ENV=test RACK_ENV=test MIX_ENV=test APP_ENV=test|testing DISABLE_SPRING BUNDLE_PATH XDEBUG_MODE
    CTEST_OUTPUT_ON_FAILURE CTEST_PARALLEL_LEVEL CMAKE_BUILD_PARALLEL_LEVEL GTEST_BRIEF MAKEFLAGS=-j*
    """,
    varying="""
    TZ LC_* CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CGO_* GODEBUG GOWORK PYTHON RUBYOPT BUNDLE_GEMFILE
    JAVA_TOOL_OPTIONS DJANGO_SETTINGS_MODULE CUDA_VISIBLE_DEVICES
    """,
    replacing="MAKEFLAGS",
)
#: Lists of folders in which code is looked for. They are harmless while they stay in the check's own folder.
SEARCH_PATHS = frozenset("PYTHONPATH MYPYPATH NODE_PATH RUBYLIB PERL5LIB".split())

#: An unknown variable may narrow a run if its name has one of these words, or ends in one of the endings.
SELECTING_WORDS = frozenset(
    """
    SKIP ONLY FILTER GREP PATTERN MATCH SELECT FOCUS EXCLUDE IGNORE SHARD PARTITION SPLIT SUITE SUITES SUBSET TAG TAGS
    MARK MARKERS FAST QUICK SMOKE SHORT CHANGED AFFECTED DRY DRYRUN NO DISABLE OFFLINE UNIT
    """.split()
)
SELECTING_ENDINGS = frozenset(
    "ARGS OPTS OPTIONS ADDOPTS FLAGS TEST TESTS SPEC SPECS CASE CASES FILES GROUP PKG PKGS PACKAGES TARGET".split()
)
#: One whose name has one of these words is a setting of the code that is tested, and no parameter of a task.
SETTINGS_OF_THE_CODE = frozenset(
    "URL URI DSN HOST PORT ADDR ENDPOINT REGION DB DATABASE POSTGRES MYSQL REDIS PGHOST PGPORT PGUSER AWS ENV".split()
)
