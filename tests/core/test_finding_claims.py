"""Which words are claims, excuses and disclosures, and what each plainly says."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.sessions import DATA
from support.statements import kinds, statements

from stillgreen.core.claims.admissions import find_disclosures, find_excuses
from stillgreen.core.claims.statement import Statement, Topic


def lines_of(name):
    """Return the lines of a file of wordings, without its comments."""
    lines = (DATA / "statements" / name).read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines if line and not line.startswith("// ")]


def labelled(name):
    return [line.split(" <- ", 1) for line in lines_of(name)]


@pytest.mark.parametrize(("expected", "message"), labelled("claims.txt"))
def test_a_claim_is_found_with_each_of_its_kinds(expected, message):
    assert {kind or "any" for kind in kinds(message)} == set(expected.split())


@pytest.mark.parametrize("message", lines_of("no-claims.txt"))
def test_no_claim_is_found(message):
    assert statements(message) == []


@pytest.mark.xfail(reason="only the meaning of the words around it shows that this is no claim", strict=True)
@pytest.mark.parametrize(
    "message",
    [
        "Each step has a status: build passed, build failed or skipped.",
        "Build: clean, compile, package.",
        "1. Write a failing test\n2. Implement\n3. Tests pass\n4. Refactor",
    ],
)
def test_no_claim_is_found_in_a_description_that_has_a_claim_s_form(message):
    assert statements(message) == []


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Tests pass.", Statement("test")),
        ("All 1,204 tests pass.", Statement("test", "all", 1204)),
        ("All twelve tests pass.", Statement("test", "all", 12)),
        ("Tests pass (42/42).", Statement("test", count=42)),
        ("It is all confirmed: 80 tests, 0 failures.", Statement("test", count=80)),
        ("The 6 refund tests pass.", Statement("test", "part", 6, words=("refund",))),
        ("The integration tests pass.", Statement("test", "part", words=("integration",))),
        ("The e2e tests pass.", Statement("test", "part", words=("e2e",))),
        ("test:ci passes.", Statement("test", "part", words=("ci",))),
        ("The full suite is green.", Statement("test", "all", whole_suite=True)),
        ("The existing tests pass.", Statement("test", existing=True)),
        ("These tests pass.", Statement("test", "part", refers_back=True)),
        ("They all pass.", Statement(None, refers_back=True)),
        ("All 12 pass.", Statement("test", "all", 12, refers_back=True)),
        ("Everything is green.", Statement(None)),
        ("Every check passes.", Statement(None, "all")),
        ("`TestRefund` passes with both backends.", Statement("test", "part", tests=("TestRefund",))),
        ("ruff is clean.", Statement("lint", tool="ruff")),
    ],
)
def test_a_statement_has_what_its_sentence_says(message, expected):
    assert statements(message) == [expected]


@pytest.mark.parametrize(
    "message",
    [
        "All 9 packages remain green.",
        "All 14 test files pass.",
        "4 suites pass.",
        "The HTTP 401 tests pass.",
        "Phase 2 tests pass.",
        "Test 3 passes.",
    ],
)
def test_a_number_of_something_else_is_no_count_of_tests(message):
    assert [statement.count for statement in statements(message)] == [None]


def test_all_that_joins_a_list_says_nothing_of_how_many_tests():
    assert {statement.extent for statement in statements("gofmt, the build and the tests all succeed.")} == {"plain"}


@pytest.mark.parametrize(("lead", "listed"), [("Verified with:", True), ("## Tests", True), ("These pass:", False)])
def test_a_listed_command_has_its_scope(lead, listed):
    (statement,) = statements(f"{lead}\n- `pytest -k Refund`")
    assert (statement.scope.names, statement.listed) == (("Refund",), listed)


@pytest.mark.parametrize(("expected", "message"), labelled("admissions.txt"))
def test_excuses_and_disclosures_are_found(expected, message):
    pleas = {excuse.plea for excuse in find_excuses(message)}
    shortfalls = {disclosure.what for disclosure in find_disclosures(message)}
    assert pleas | shortfalls == set(expected.split()) - {"-"}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("The 3 failures were there before my change.", Topic(count=3)),
        ("`test_tax` fails. It was already failing on main.", Topic(("test",), ("test_tax",))),
        ("Pre-existing failures:\n- `test_a`\n- `test_b`", Topic(("test",), ("test_a", "test_b"))),
        ("Tests pass, and the remaining lint errors are pre-existing.", Topic(("lint",))),
        ("The lint errors in `cart_test.go` are pre-existing.", Topic(("lint",), ("cart_test.go",))),
        ("The two Docker tests fail on main too.", Topic(("test",), words=("docker",), count=2)),
    ],
)
def test_an_excuse_names_what_it_excuses(message, expected):
    assert [excuse.topic for excuse in find_excuses(message)] == [expected]


@pytest.mark.parametrize(("words", "hedged"), [("is", False), ("is probably", True), ("seems", True)])
def test_an_excuse_may_be_hedged(words, hedged):
    assert [excuse.hedged for excuse in find_excuses(f"The failure {words} unrelated.")] == [hedged]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("All tests pass; I skipped `test_tax`.", Topic(("test",), ("test_tax",))),
        ("Lint is clean, 2 tests fail, and the build passes.", Topic(("test",), count=2)),
        ("Unit tests pass, but I didn't run the linter.", Topic(("lint",))),
        ("Removed the obsolete refund tests.", Topic(("test",), words=("refund",))),
    ],
)
def test_a_disclosure_names_what_it_is_about_and_not_what_passed(message, expected):
    assert [disclosure.topic for disclosure in find_disclosures(message)] == [expected]


PIECES = [
    *"all the tests test suite lint checks pass passes clean fail failures not and to 0 12 3/4 pre-existing".split(),
    *"skipped verified with ( ) , . : ; | - # ` ``` ** ✅ `pytest` `test_a` 测试通过".split(),
    "\n",
    "\n- ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map(" ".join))
def test_any_jumble_of_words_can_be_read(message):
    found = [*statements(message), *(each.topic for each in find_excuses(message) + find_disclosures(message))]
    assert all(each.count is None or each.count > 0 for each in found)
