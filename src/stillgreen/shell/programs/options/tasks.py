"""The options of the programs that run a project's tasks, and those that a task hands on."""

from stillgreen.shell.programs.options.compiled import CARGO, GO
from stillgreen.shell.programs.options.javascript import ESLINT, JEST, JS_TESTS, PLAYWRIGHT, TSC
from stillgreen.shell.programs.options.python import PYTEST
from stillgreen.shell.programs.options.rows import Options

#: The common runners disagree about these, so each is given the meaning that trusts the run least.
_IN_ANY_TASK = Options(
    harmless="""
    run --check --write --fix -u --update --updateSnapshot --noEmit -x -s -i -n= -j= -b --if-present --force
    --watch=false -p=no:cacheprovider --color
    """,
    stricter="--workspaces|-ws --workspace|--all -D= -W=error*",
    narrowing="-o -f --exclude=",
    replacing="-c|--config= -r -w -e -a -l -d -p= -W= -C=",
    names="-t|--testNamePattern= -k= -run= -g|--grep=",
    parts="--project= --testPathPattern|--testPathPatterns=",
)
#: A task hands its arguments on to a runner that cannot be seen, so these are the options of the common ones.
HANDED_ON = (TSC, ESLINT, CARGO, GO, PLAYWRIGHT, JEST, JS_TESTS, PYTEST, _IN_ANY_TASK)

_NPM = Options(
    harmless="""
    -s --if-present --no-audit --no-fund --no-update-notifier --prefer-offline --foreground-scripts --stream --parallel
    --sequential --aggregate-output --workspace-concurrency= --no-bail --frozen-lockfile --elide-lines= -p -t -i
    --topological --topological-dev --interlaced -w --workspace-root
    """,
    stricter="--workspaces|-ws|--recursive|-r|--all|-A --include-workspace-root",
    varying="--bun|-b --env-file=",
    narrowing="--ignore-scripts --since --include= --exclude= --from=",
)
_MONOREPO = Options(
    harmless="""
    --force --continue --concurrency= --parallel --output-logs= --log-order= --log-prefix= --ui= --summarize --cache=
    --no-daemon --daemon --env-mode= --skip-nx-cache --skip-remote-cache --output-style= --nx-bail --no-cloud --no-tui
    --all -t --target --targets
    """,
    varying="--configuration|-c=",
    narrowing="--affected affected --base= --head= --since= --only --exclude= --files= --uncommitted --untracked",
    parts="--projects|-p= --scope=",
)
_MAKE = Options(
    harmless="""
    -j= -l= -s -k -B --always-make -w --print-directory --no-print-directory -O --output-sync --trace -r -R -S
    --warn-undefined-variables -f|--file|--makefile=Makefile|makefile|GNUmakefile
    -d --no-builtin-rules --no-builtin-variables --no-keep-going --load-average= --no-silent
    """,
    varying="-e",
    replacing="-f|--file|--makefile= -o|--old-file= -t|--touch",
)
_MAVEN = Options(
    harmless="""
    -B --batch-mode -ntp --no-transfer-progress -e --errors -X -o -U --update-snapshots -nsu -V --show-version
    -T|--threads= -s|--settings= -fae --fail-at-end -ff -am --also-make -amd --also-make-dependents -l|--log-file=
    -Dstyle.color -Dmaven.repo.local -DtrimStackTrace -DfailIfNoTests -Dsurefire.failIfNoSpecifiedTests
    -Dsurefire.useFile -Dsurefire.printSummary -DforkCount -Dorg.slf4j.* -Dfile.encoding -Djava.awt.headless
    -Dmaven.wagon.* -Dhttp* -DskipTests -Dmaven.test.skip -Dmaven.javadoc.skip -Dgpg.skip -Dmaven.source.skip
    -f|--file=pom.xml
    --no-snapshot-updates -C --strict-checksums -gs|--global-settings= -b|--builder=
    """,
    relaxing="-D*.skip -Dsurefire.rerunFailingTestsCount",
    varying="-Dspring.profiles.active -DargLine -Dmaven.compiler.*",
    narrowing="""
    -DskipITs -Dgroups -DexcludedGroups -rf|--resume-from= -N|--non-recursive -Dsurefire.skip -fn|--fail-never
    -Dmaven.test.failure.ignore -DtestFailureIgnore
    """,
    replacing="-P|--activate-profiles= -P*",
    parts="-f|--file=",
    single_dash=True,
)
_GRADLE = Options(
    harmless="""
    -i --info -d -w --warn -s --stacktrace -S --full-stacktrace --console= --warning-mode= --daemon --no-daemon --scan
    --no-scan --parallel --no-parallel --max-workers= --continue --rerun --rerun-tasks --build-cache --no-build-cache
    --configuration-cache --no-configuration-cache --refresh-dependencies --profile --no-watch-fs -g|--gradle-user-home=
    --project-cache-dir= -Dorg.gradle.* -Dfile.encoding -Dkotlin.* -x|--exclude-task=test|:test
    """,
    stricter="--warning-mode=fail",
    narrowing="-x|--exclude-task= -a|--no-rebuild",
    single_dash=True,
)
_XCODEBUILD = Options(
    harmless="""
    -quiet -verbose -resultBundlePath= -parallel-testing-enabled= -enableCodeCoverage= -skipPackagePluginValidation
    -skipMacroValidation -allowProvisioningUpdates -jobs= -clonedSourcePackagesDirPath= -configuration=Debug
    """,
    varying="-scheme= -configuration= -arch=",
    narrowing="-only-testing* -skip-testing* -testPlan= -target=",
    single_dash=True,
)
_PLAIN = Options(
    harmless="""
    --force --yes -y --trace --backtrace --raw --output|-o= --parallel --concurrency= --no-interaction --timestamp
    --continue-on-error --no-timings --no-deps-check --frozen --locked --batch -batch -no-colors --echo --unstable
    """,
    narrowing="--no-deps --skip-deps",
)

#: The options of each family of task runners, where they have more than the plain ones.
_BY_FAMILY = {
    "npm": _NPM,
    "turbo": _MONOREPO,
    "nx": _MONOREPO,
    "make": _MAKE,
    "mvn": _MAVEN,
    "gradle": _GRADLE,
    "xcodebuild": _XCODEBUILD,
    "just": Options(harmless="-f|--justfile=justfile|Justfile", replacing="-f|--justfile= --set="),
    "task": Options(harmless="-f -p -s -x -t|--taskfile=Taskfile.yml|Taskfile.yaml", replacing="-t|--taskfile="),
    "mise": Options(harmless="-f -r -c -S", varying="-E|--env= -t|--tool="),
    "pixi": Options(varying="-e|--environment="),
    "rake": Options(harmless="-t -s -j= -m"),
    "composer": Options(harmless="-n", parts="-d|--working-dir="),
}


def own_options(family: str) -> tuple[Options, ...]:
    """Return the rows of what may be said to a task runner itself."""
    return (_PLAIN, _BY_FAMILY.get(family, Options()))
