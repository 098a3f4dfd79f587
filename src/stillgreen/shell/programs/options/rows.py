"""The form of a table of options.

Each cell is a string of entries, split at white space:

    --quiet|-q    an option with no value, or with one only after `=`; the first spelling names it in a scope
    --tb=         an option that takes a value
    -W=error*     the same, but only for the values that match; this beats the entry for any value
    -p=test[*]    the same, for a value that has a star of its own
    --log-*=      every option that matches, unless it has an entry of its own

Case and hyphens inside a long option do not count, so `--runInBand` is also `--run-in-band`. An option may stand in
several cells of a row. Where a program has several rows, a later row's entry replaces an earlier one's.
"""

from msgspec import Struct


class Options(Struct, frozen=True, kw_only=True):
    """Some options, sorted by what they do to a run."""

    #: They change only what is printed or stored, the order of the work, or how soon a failure ends it.
    harmless: str = ""
    #: The run checks all that a plain one does, and more.
    stricter: str = ""
    #: The run checks all the same tests or files, but a gate beside them is switched off.
    relaxing: str = ""
    #: The run checks all the same tests or files, under other conditions.
    varying: str = ""
    #: The run checks some of what a plain one does.
    narrowing: str = ""
    #: The run may check less than a plain one, and also what a plain one does not. So may any unknown option.
    replacing: str = ""
    #: Their value picks tests by name.
    names: str = ""
    #: They pick a package or module.
    parts: str = ""
    #: Their value is the folder to run in, or the manifest in it.
    folder: str = ""
    #: The program spells long options with one dash, so `-abc` is not `-a -b -c`.
    single_dash: bool = False


#: Every program's rows begin with this one.
COMMON = Options(
    harmless="""
    -- - -q --quiet -v --verbose --silent --debug --color --colors --colour --no-color --no-colors --ansi --no-ansi
    --progress --no-progress --cache --no-cache --cache-dir= --offline --jobs= --log-level= --loglevel= --json
    --format= --output-format= --reporter= --reporters= --timeout= --fail-fast --no-fail-fast --bail --keep-going
    """,
    stricter="--strict --warnings-as-errors --error-on-warnings",
)
