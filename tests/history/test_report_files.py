"""A report file that a run wrote names its tests where the output does not."""

import json

import pytest
from support.file_samples import REPORTS

from stillgreen.compat.run_reports import BadReport, read_report
from stillgreen.live import run_reports

pytestmark = pytest.mark.sessions

QUIET = "pytest -q --junitxml=ignored/junit.xml >/dev/null"


def test_a_junit_report_names_the_failing_test_and_its_message(worker, run):
    worker.edit("money.py", "* 2 // 100", "* 3")
    worker.run(QUIET)
    (failure,) = run("why", "--json").json["failures"]
    assert (failure["test"], failure["message"]) == ("test_money.py::test_tax", "assert 600 == 4")


def test_a_report_from_an_earlier_run_is_not_read(worker, run):
    worker.edit("money.py", "* 2 // 100", "* 3")
    worker.run("true", instead=f"{QUIET}; sleep 0.05")
    worker.run(QUIET, instead="false")
    assert "test_tax" not in run("why").stdout


@pytest.mark.parametrize(
    "content",
    [
        "<testsuite><testcase name=",
        '<!DOCTYPE a [<!ENTITY b "bb"><!ENTITY c "&b;&b;">]><testsuite>&c;</testsuite>',
    ],
)
def test_a_bad_report_is_passed_over_with_a_message(worker, run, checks, content):
    worker.run(QUIET, instead=f"mkdir ignored; echo '{content}' > ignored/junit.xml; false")
    assert "The test report ignored/junit.xml was passed over" in run("why").stderr
    assert checks()[0][0] == "failed"


def test_a_huge_report_is_passed_over_with_the_limit(worker, run):
    size = run_reports.MAX_REPORT_BYTES + 1
    worker.run(QUIET, instead=f"mkdir ignored; truncate -s {size} ignored/junit.xml; false")
    assert "only up to 16 MiB" in run("why").stderr


JSON_REPORTS = {
    "jest": {
        "testResults": [
            {
                "name": "/app/cart.test.js",
                "assertionResults": [
                    {"ancestorTitles": [], "title": "sums", "status": "failed", "failureMessages": ["1 is not 2"]}
                ],
            }
        ]
    },
    "pytest": {"tests": [{"nodeid": "test_cart.py::test_sums", "outcome": "failed"}]},
    "go": {"Action": "fail", "Package": "shop", "Test": "TestSums"},
}


@pytest.mark.parametrize("runner", JSON_REPORTS)
def test_each_kind_of_json_report_is_read(runner):
    (case,) = read_report(json.dumps(JSON_REPORTS[runner]).encode(), is_xml=False)
    assert case.name.lower().endswith("sums")
    assert case.result == "failed"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("go.jsonl", "{", "go: downloading example.com/a v1.0.0\n{"),
        ("go.jsonl", "}\n", "}\r\n# a\r\n"),
        ("jest.json", "Error: 1", "Error: \\ud83d"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_report_is_read_as_a_shell_or_a_runner_leaves_it(name, old, new, encoding):
    cases = read_report(REPORTS[name].replace(old, new, 1).encode(encoding), is_xml=False)
    assert [case.result for case in cases].count("failed") == 1


def test_an_unknown_result_is_not_taken_for_a_skip():
    with pytest.raises(BadReport, match="'rerun'"):
        read_report(REPORTS["pytest.json"].replace("failed", "rerun").encode(), is_xml=False)


def test_entities_are_refused_in_any_encoding():
    with pytest.raises(BadReport, match="entities"):
        read_report('<!DOCTYPE a [<!ENTITY b "b">]><a>&b;</a>'.encode("utf-16"), is_xml=True)
