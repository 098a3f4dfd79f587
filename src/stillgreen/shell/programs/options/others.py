"""The options of the checks of Ruby, PHP, Elixir, Dart, shell scripts, prose and containers."""

from stillgreen.shell.programs.options.rows import Options

RSPEC = Options(
    harmless="""
    -f= -o|--out= --seed= --order= -b --backtrace -p|--profile -w --warnings --force-color --tty -I=
    -r|--require=spec_helper|rails_helper
    """,
    varying="-r|--require=",
    narrowing="-t|--tag= --only-failures --next-failure|-n --exclude-pattern= -P|--pattern= -E|--example-matches=",
    names="-e|--example=",
)
MINITEST = Options(
    harmless="-s|--seed= -b --backtrace -d --defer-output -f -c -p --pride --profile -w --warnings",
    narrowing="--exclude=",
    names="-n|--name=",
)
RUBOCOP = Options(
    harmless="""
    -f= -o|--out= -P --parallel --no-parallel -D --display-* -E --extra-details -S --force-exclusion --cache= --server
    --no-server -F -w -c|--config=.rubocop.yml
    """,
    stricter="--enable-pending-cops --ignore-disable-comments",
    varying="--fail-level= -r|--require= --plugin=",
    narrowing="--only= --except= -l|--lint -x|--fix-layout --safe",
    replacing="-c|--config=",
)
PHPUNIT = Options(
    harmless="""
    --testdox --testdox-* --teamcity --compact --display-* --stop-on-* --log-*= --order-by= --random-order-seed=
    --do-not-cache-result --cache-directory= --no-logging --no-output --no-results --coverage --coverage-text
    --coverage-html= --coverage-clover= --coverage-xml= --coverage-cobertura= --parallel -p --processes= --profile -d=
    --without-tty --recreate-databases -c|--configuration=phpunit.xml|phpunit.xml.dist|phpunit.dist.xml
    --columns= --stderr --no-interaction --cache-result --cache-result-file= --coverage-php= --printer=
    """,
    stricter="--fail-on-* --strict-* --disallow-test-output --enforce-time-limit --min=",
    relaxing="--no-coverage --do-not-fail-on-*",
    varying="--process-isolation --bootstrap= --env=",
    narrowing="--group= --exclude-group= --exclude-filter= --exclude-testsuite= --dirty --retry",
    replacing="-c|--configuration= --no-configuration",
    names="--filter=",
    parts="--testsuite=",
)
PHP_LINTERS = Options(
    harmless="""
    --memory-limit= --error-format= --no-interaction --xdebug --threads= --show-info --report= --parallel -p -s -d=
    --diff --using-cache= --show-progress= -c|--configuration=phpstan.neon|phpstan.neon.dist|phpstan.dist.neon
    """,
    relaxing="-n",
    varying="-l|--level= --standard= --allow-risky= --preset=",
    narrowing="--dirty --sniffs= --exclude= --ignore= --rules=",
    replacing="-c|--configuration= --config=",
)
MIX = Options(
    harmless="""
    --seed= --max-failures= --max-cases= --trace --slowest= --slowest-modules= --force --all-warnings --no-deps-check
    --raise --formatter= --return-errors --all -a --no-all-warnings --export-coverage= --preload-modules
    """,
    stricter="--include= --cover --repeat-until-failure= --check-equivalent",
    varying="--no-start --no-optional-deps --min-priority=",
    narrowing="--only= --exclude= --ignore= --failed --stale --partitions= --no-compile",
)
DART = Options(
    harmless="-r= -j|--concurrency= --coverage --no-pub --pub --chain-stack-traces --test-randomize-ordering-seed=",
    stricter="--fatal-infos --fatal-warnings --run-skipped",
    relaxing="--no-fatal-infos --no-fatal-warnings",
    varying="-p|--platform= --dart-define= --flavor= -d|--device-id=",
    narrowing="-t|--tags= -x|--exclude-tags= --total-shards= --shard-index=",
    names="-n|--name= -N|--plain-name=",
)
BATS = Options(
    harmless="""
    -t --tap -p --pretty -F|--formatter= --report-formatter= -o|--output= -T --timing -j= -r --recursive -x --trace
    --print-output-on-failure --show-output-of-passing-tests --verbose-run --no-tempdir-cleanup --no-parallelize-*
    """,
    narrowing="--filter-tags= --filter-status= --negative-filter=",
    names="-f|--filter=",
)
SHELLCHECK = Options(
    harmless="-f= -C -x --external-sources -P|--source-path= -W=",
    stricter="-a|--check-sourced -o|--enable=",
    relaxing="-S|--severity=",
    varying="-s|--shell=",
    narrowing="-e|--exclude= -i|--include=",
)
SHFMT = Options(harmless="-l", stricter="-s", varying="-i= -ci -bn -sr -fn -ln=", single_dash=True)
#: Linters of configuration and prose.
TEXT_LINTERS = Options(
    harmless="""
    -f= -color -no-color -oneline -verbose -format= -o|--output= --dot --no-globs --count --summary
    -c|--config|--config-file=.markdownlint*|.yamllint*|.hadolint*|.vale.ini|.codespellrc|typos.toml|_typos.toml
    """,
    stricter="--strict|-s --hidden",
    relaxing="--no-warnings --minAlertLevel= --failure-threshold=",
    narrowing="--ignore|-ignore|-i= --disable= --exclude= --skip|-S= -L|--ignore-words-list= -shellcheck= -pyflakes=",
    replacing="-c|--config|--config-file= -d=",
    single_dash=True,
)
DOCS_BUILD = Options(
    harmless="-d|--site-dir|--dest-dir= --clean -E -a -T -j= -b|-M=html",
    stricter="--strict|-s -W|--fail-on-warning -n|--nitpicky",
    varying="-b|-M= -D=",
)
PRE_COMMIT = Options(
    harmless="-a --all-files --all --show-diff-on-failure --color= -c|--config=.pre-commit-config.yaml",
    narrowing="--files= --from-ref= --to-ref= --last-commit --step=",
    replacing="-c|--config= --hook-stage=",
)
BAZEL = Options(
    harmless="""
    -j= -k --keep_going --test_output= --test_summary= --verbose_failures --cache_test_results= --nocache_test_results
    --noshow_progress --test_timeout= --summary=
    """,
    stricter="--runs_per_test=",
    varying="-c|--compilation_mode= -Doptimize -Dtarget --release",
    narrowing="--test_filter= --test_tag_filters= --test_size_filters= --test-filter= -Dtest-filter",
)
DOCKER_BUILD = Options(
    harmless="-t|--tag= --progress= --pull --load --rm --label= --cache-from= --cache-to= --network= --secret= --ssh=",
    varying="-f|--file= --build-arg= --platform=",
    narrowing="--target=",
)
