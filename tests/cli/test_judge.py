import json


def test_a_line_out_for_each_line_in(run):
    calls = [
        {"id": 1, "command": "pytest | tail", "output": "1 failed in 0.1s", "exit_code": 0},
        {"command": "sed -i s/a/b/ a.py", "output": "", "exit_code": None},
    ]
    result = run("judge", "--json", stdin="\ufeff" + "\r\n\r\n".join(map(json.dumps, calls)))
    assert list(map(json.loads, result.stdout.splitlines())) == [
        {"checks": [{"kind": "test", "verdict": "failed", "ran": True, "basis": "output"}], "writes": False},
        {"checks": [], "writes": True},
    ]


def test_a_bad_line_is_named_and_keeps_its_place(run):
    result = run("judge", "--json", stdin='{"output": ""}\n{"command": "ls"}\n', status=2)
    assert "line 1" in result.stderr
    assert [json.loads(line)["writes"] for line in result.stdout.splitlines()] == [None, False]


def test_one_command_is_explained(run):
    shown = run("judge", "pytest | tail", "--exit-code", 0).stdout
    assert "unknown" in shown
    assert "the exit status belongs to another command" in shown
    assert "it printed `2 passed in 0.1s`" in run("judge", "pytest | tail", "-f", "-", stdin="2 passed in 0.1s").stdout
