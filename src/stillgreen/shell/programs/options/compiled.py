"""The options of the checks of Go, Rust, .NET, Swift, C and C++."""

from stillgreen.shell.programs.options.rows import Options

GO = Options(
    harmless="""
    -a -c -x -o= -p= -work -json -trimpath -buildvcs -mod= -modcacherw -ldflags= -gcflags= -pgo= -count= -timeout=
    -parallel= -failfast -fullpath -shuffle= -cover -coverprofile= -covermode= -coverpkg= -cpuprofile= -memprofile=
    -blockprofile= -mutexprofile= -trace= -outputdir= -benchtime= -benchmem -fuzztime= -test.v -args
    -f= --format= --junitfile= --jsonfile= --format-* -show= -formatter= -set_exit_status
    -fuzzminimizetime= -blockprofilerate= -memprofilerate= -mutexprofilefraction=
    """,
    stricter="-race -msan -asan -tags= -vet=all",
    relaxing="-vet= --rerun-fails",
    varying="-cpu= -exec= -buildmode= -toolexec=",
    narrowing="-short|-test.short -skip= -bench= -fuzz= -count=0 -exec=true|echo|/bin/true|/usr/bin/true",
    replacing="-overlay= -modfile= -vettool= -checks= -config=",
    names="-run|-test.run=",
    folder="-C=",
    single_dash=True,
)
GOLANGCI = Options(
    harmless="""
    --out-format= --output.* -j|--concurrency= --max-same-issues= --max-issues-per-linter= --color= --show-stats
    --allow-parallel-runners --allow-serial-runners --print-* --uniq-by-line --sort-results --path-prefix= --path-mode=
    --modules-download-mode= -c|--config=.golangci.yml|.golangci.yaml|.golangci.toml|.golangci.json
    """,
    stricter="--build-tags= --enable|-E= --enable-all",
    narrowing="""
    --new|-n --new-from-rev= --new-from-merge-base= --new-from-patch= --whole-files --enable-only= --disable|-D=
    --disable-all --default= --fast-only|--fast --tests --skip-dirs= --exclude-dirs= --exclude|-e=
    """,
    replacing="-c|--config= --no-config --issues-exit-code=",
)
GOFMT = Options(harmless="-e", stricter="-s -extra", varying="-local= -r=", single_dash=True)

CARGO = Options(
    harmless="""
    -j= --target-dir= --message-format= --color= --locked --frozen --timings --future-incompat-report --no-deps
    --ignore-rust-version --allow-dirty --allow-staged --allow-no-vcs --no-run --test-threads= --nocapture
    --show-output --exact --report-time --shuffle -Z=unstable-options -W|--warn= --status-level= --final-status-level=
    --failure-output= --success-output= --hide-progress-bar --no-tests= --max-fail= --html --lcov --text --cobertura
    --summary-only --output-path= --output-dir= --show-missing-lines --files-with-diff -l --edition=
    """,
    stricter="""
    --features|-F= --all-features --workspace|--all --all-targets --tests --benches --examples -D|--deny= --forbid=
    --ignored|--include-ignored --run-ignored=all --fail-under-*=
    """,
    relaxing="--retries=",
    varying="--release|-r --profile|--cargo-profile= --target= --no-default-features -Z= +*",
    narrowing="--skip= --exclude= --ignored -E|--filterset|--filter-expr= --partition= -A|--allow= --cap-lints=",
    replacing="--config= --run-ignored= -P=",
    parts="-p|--package= --bin= --test= --example= --bench= --lib --bins --doc",
    folder="--manifest-path= -C=",
)
#: At a workspace's root, the formatter takes every member anyway.
CARGO_FMT = Options(harmless="--all")
#: These two leave out the tests in the documentation.
CARGO_TEST = Options(stricter="--all-targets", relaxing="--all-targets --tests")
#: A profile of nextest's may have a filter.
NEXTEST = Options(replacing="--profile|-P=")

DOTNET = Options(
    harmless="""
    -v|--verbosity= -l|--logger= -o|--output= --results-directory= --no-restore --nologo -nologo /nologo --tl -tl*
    --no-incremental --force --disable-build-servers --blame --blame-hang --blame-crash --blame-hang-timeout= --collect=
    --diag= --report= -v:* /v:* -clp:* /clp:* -m -m:* /m /m:* -bl -bl:* -nr:* /nr:* -maxcpucount* -restore
    -c|--configuration=Debug
    """,
    stricter="-warnaserror|--warnaserror|/warnaserror -p:TreatWarningsAsErrors /p:TreatWarningsAsErrors --severity=",
    varying="-c|--configuration= -r|--runtime= -a|--arch= --os= --self-contained -p:Configuration /p:Configuration",
    narrowing="--no-build --no-dependencies -f|--framework= --include= --exclude= --diagnostics=",
    replacing="-s|--settings= -p:* /p:*",
    names="--filter=",
    parts="--project= --solution=",
    single_dash=True,
)
SWIFT = Options(
    harmless="""
    -j= --parallel --no-parallel --num-workers= --enable-code-coverage --xunit-output= --scratch-path= --build-path=
    --cache-path= --disable-sandbox --skip-update --disable-automatic-resolution -c|--configuration=debug
    """,
    stricter="--build-tests --sanitize= -Xswiftc=-warnings-as-errors",
    varying="-c|--configuration= -Xswiftc= -Xcc= -Xlinker= --arch= --triple=",
    narrowing="--skip= --skip-build",
    names="--filter=",
    parts="--target= --product=",
    folder="--package-path=",
)

CTEST = Options(
    harmless="""
    -j|--parallel= -V -VV --extra-verbose -Q --output-on-failure --stop-on-failure --schedule-random --output-junit=
    -O|--output-log= --no-tests= --no-compress-output --no-label-summary --test-dir=build|build/|.
    """,
    stricter="--repeat=until-fail* --repeat-until-fail=",
    relaxing="--repeat=",
    varying="-C|--build-config=",
    narrowing="-E|--exclude-regex= -L|--label-regex= -LE|--label-exclude= -I= --rerun-failed",
    replacing="--preset=",
    names="-R|--tests-regex=",
    parts="--test-dir=",
)
MESON_TEST = Options(
    harmless="-C= --print-errorlogs --num-processes= -j= -t|--timeout-multiplier= --maxfail= --no-stdsplit",
    stricter="--repeat=",
    narrowing="--suite= --no-suite= --no-rebuild",
)
C_BUILD = Options(
    harmless="-j|--parallel= -l= -k= -C= --clean-first --target|-t=all",
    varying="--config= --preset=",
    parts="--target|-t=",
)
C_COMPILERS = Options(
    harmless="-o= -c -g* -I= -I* -L= -L* -l* -isystem= -pthread -pipe -MD -MMD -MP -MF= -fdiagnostics-* -fPIC -d= -cp=",
    stricter="-W* -pedantic -pedantic-errors -fsanitize -Xlint*",
    relaxing="-w -Wno-* -fsyntax-only -fpermissive",
    varying="""
    -std -O* -D* -U* -f* -m* -x= -include= -shared -static -framework= -classpath= --release= -source= -target=
    """,
    single_dash=True,
)
C_LINTERS = Options(
    harmless="-p= -j= -quiet --use-color --error-exitcode= --template= --inline-suppr -I= -I* --Werror -Werror",
    stricter="--enable= --inconclusive --header-filter=",
    varying="--std= -std --style= -style --language= --extra-arg=",
    narrowing="--suppress=",
    single_dash=True,
)
