"""The options of the checks of JavaScript and TypeScript."""

from stillgreen.shell.programs.options.rows import Options

#: What the test runners share.
JS_TESTS = Options(
    harmless="""
    --run --ci --no-watch --watch=false --watchAll=false --runInBand --maxWorkers= --minWorkers= --workers=
    --maxConcurrency= --concurrency= --parallel --serial --testTimeout= --hookTimeout= --forceExit --exit
    --detectOpenHandles --passWithNoTests --logHeapUsage --outputFile= --outputFile.*= --noStackTrace --expand
    --useStderr --randomize --seed= --showSeed --no-watchman --workerIdleMemoryLimit= --cacheDirectory=
    --coverageReporters= --coverageDirectory= --coverageProvider= --coverage.reporter= --coverage.provider=
    --coverage.reportsDirectory= --coverage-reporter= --coverage-dir= --pool= --poolOptions.* --threads --no-threads
    --fileParallelism --no-file-parallelism --sequence.* --hideSkippedTests --disableConsoleIntercept
    --testLocationInResults --reporter-outfile= --reporter-option|--reporter-options= --full-trace --inline-diffs
    --slow= --dots --tap
    --config|-c=jest.config.js|jest.config.ts|jest.config.cjs|jest.config.mjs|jest.config.json|vite.config.ts
    --config|-c=vitest.config.ts|vitest.config.js|vitest.config.mts|vitest.config.mjs|vite.config.js|.mocharc*
    --config|-c=playwright.config.ts|playwright.config.js
    --watchman --workerThreads --openHandlesTimeout= --teardownTimeout= --slowTestThreshold= --notify --diff
    --expandSnapshotDiff --printConsoleTrace --includeTaskLocation --clearScreen --configLoader=
    """,
    stricter="""
    --coverage|--collectCoverage|--coverage.enabled --coverageThreshold= --coverage.thresholds.* --typecheck
    --forbid-only --forbid-pending --fail-zero --check-leaks --detectLeaks --errorOnDeprecated --rerun-each=
    --repeat-each= --fail-on-flaky-tests
    """,
    relaxing="--no-coverage --retry|--retries= --collectCoverageFrom= --coverage.include= --coverage.exclude=",
    varying="""
    --env|--environment|--testEnvironment= --mode= --browser --isolate --no-isolate --globals --preload=
    --require|-r= --import= --dom --clearMocks --resetMocks --restoreMocks --resetModules
    """,
    narrowing="--shard= --changed --dangerouslyIgnoreUnhandledErrors",
    replacing="--config|-c=",
)
JEST = Options(
    harmless="-i -b -e -w= --runTestsByPath",
    narrowing="""
    -o|--onlyChanged --changedSince= --lastCommit --findRelatedTests --testPathIgnorePatterns= -f|--onlyFailures
    --ignoreProjects=
    """,
    names="-t|--testNamePattern=",
    parts="--testPathPattern|--testPathPatterns= --selectProjects=",
    folder="--rootDir=",
)
VITEST = Options(
    harmless="--bail=",
    narrowing="--exclude= related",
    names="-t|--testNamePattern=",
    parts="--project= --dir=",
    folder="--root|-r=",
)
MOCHA = Options(
    harmless="-R= -O= -t= -b -c -C -p -j= -s= -S --sort --recursive --extension= --no-timeout --no-timeouts --ui|-u=",
    narrowing="--invert|-i --ignore|--exclude=",
    names="-g|--grep= -f|--fgrep= -m|--match= --filter=",
    parts="--spec=",
)
#: Those of Node itself, which `NODE_OPTIONS` may hold.
NODE = Options(
    harmless="""
    --max-old-space-size= --max_old_space_size= --max-semi-space-size= --stack-size= --stack-trace-limit= --no-warnings
    --no-deprecation --disable-warning= --trace-* --enable-source-maps --experimental-* --no-experimental-* --expose-gc
    --openssl-legacy-provider --use-openssl-ca --use-system-ca --dns-result-order= --inspect --test-reporter=
    --test-reporter-destination= --test-concurrency= --test-timeout= --test-force-exit
    --import=tsx|tsx/esm --require|-r=ts-node/register|tsx/cjs --loader=tsx|ts-node/esm
    """,
    stricter="--throw-deprecation --test-coverage-lines= --test-coverage-branches= --test-coverage-functions=",
    varying="--import= --require|-r= --loader= --conditions|-C= --env-file= --test-isolation= --unhandled-rejections=",
    narrowing="--test-only --test-skip-pattern= --test-shard=",
    names="--test-name-pattern=",
)
BUN_TEST = Options(
    harmless="--only-failures --concurrent --smol",
    stricter="--todo",
    narrowing="--only --filter= --path-ignore-patterns=",
    names="-t|--test-name-pattern=",
    folder="--cwd=",
)
DENO = Options(
    harmless="-A --allow-* --unstable* --parallel --shuffle --trace-leaks --frozen --junit-path= --coverage --compact",
    stricter="--doc --all",
    relaxing="--no-check",
    narrowing="--ignore=",
    names="--filter=",
)
PLAYWRIGHT = Options(
    harmless="-j= -x --max-failures= --headed --trace= --output= --global-timeout= --fully-parallel",
    narrowing="--last-failed --only-changed --grep-invert|-G= --no-deps --ignore-snapshots",
    names="-g|--grep=",
    parts="--project=",
)
BROWSER_TESTS = Options(
    harmless="--headless --headed --record --e2e --single-run --no-watch --watch=false --browsers= --code-coverage",
    varying="--browser|-b= --configuration=",
    parts="--spec|-s= --include= --component",
)
ESLINT = Options(
    harmless="""
    -f= --formatter= -o|--output-file= --cache-location= --cache-strategy= --no-error-on-unmatched-pattern --fix-type=
    --no-warn-ignored --concurrency= --stats --ext= --allow-empty-input --ignore-path=.gitignore
    -c|--config=eslint.config.js|eslint.config.mjs|eslint.config.cjs|eslint.config.ts|.eslintrc*|.oxlintrc.json
    """,
    stricter="--max-warnings=0 --report-unused-disable-directives --no-inline-config --no-ignore",
    varying="--max-warnings=",
    narrowing="--rule= --ignore-pattern= --ignore-path= --fix-dry-run",
    replacing="-c|--config= --no-eslintrc --no-config-lookup",
    parts="--dir= --file=",
)
OXLINT = Options(
    harmless="--threads= -W|--warn= --tsconfig=",
    stricter="-D|--deny= --deny-warnings --type-aware --type-check --*-plugin",
    narrowing="-A|--allow=",
)
BIOME = Options(
    harmless="""
    --max-diagnostics= --colors= --diagnostic-level= --unsafe --no-errors-on-unmatched --files-ignore-unknown
    --log-kind=
    """,
    narrowing="--changed --staged --since= --only= --skip= --linter-enabled --formatter-enabled --assist-enabled",
    replacing="--config-path=",
)
PRETTIER = Options(
    harmless="""
    -u --ignore-unknown --no-error-on-unmatched-pattern --cache-location= --cache-strategy= --experimental-cli
    --config=.prettierrc*|prettier.config.* --ignore-path=.prettierignore|.gitignore
    """,
    varying="--plugin= --parser= --print-width= --tab-width= --single-quote --no-semi --end-of-line= --trailing-comma=",
    replacing="--config= --ignore-path=",
)
TSC = Options(
    harmless="""
    --noEmit --pretty --incremental --tsBuildInfoFile= --outDir= --declaration -d --declarationMap --sourceMap
    --emitDeclarationOnly --noEmitOnError --noErrorTruncation --diagnostics --extendedDiagnostics --listFiles
    --listEmittedFiles --explainFiles --traceResolution --generateTrace= --force -f --composite --output= --threshold=
    -p|--project|--tsconfig=.|tsconfig.json
    """,
    stricter="""
    -b|--build --strict* --noImplicit* --noUnused* --noUnchecked* --noFallthroughCasesInSwitch --isolatedModules
    --exactOptionalPropertyTypes --checkJs --fail-on-warnings
    """,
    relaxing="--skipLibCheck",
    varying="""
    --target|-t= --module|-m= --lib= --moduleResolution= --jsx= --types= --esModuleInterop --allowJs
    --resolveJsonModule --allowImportingTsExtensions --allowSyntheticDefaultImports --experimentalDecorators
    """,
    parts="-p|--project|--tsconfig=",
)
BUNDLERS = Options(
    harmless="""
    --outDir= --outfile= -o= -d= --out-* --output-path= --emptyOutDir --sourcemap --minify --no-minify --bundle --clean
    --metafile --stats --profile --analyze --base= -c --mode=production
    """,
    stricter="--dts",
    relaxing="--no-lint",
    varying="""
    --mode= --target= --platform= --format= --configuration= --env= --external* --packages= --define* --compile --ssr
    --turbo|--turbopack --webpack
    """,
    replacing="--config=",
)
