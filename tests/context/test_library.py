import copy
import json
import shutil
import subprocess

import pytest
from support.needs import need
from support.real_hosts import INSTALL

from stillgreen import ContextInjector, InputError, Pruner, Source, compile_context, snapshot_messages
from stillgreen.context.render import digest_of

CONTEXT = compile_context([Source("t", "task", "Mend café.")])
ASK = {"role": "user", "content": "hi"}
NODE = shutil.which("node") or shutil.which(INSTALL / "bin" / "node")


def test_yokodoris_snapshot_digest_and_sizes():
    """A snapshot has the digest and the sizes that Yokodori gives the same messages."""
    snapshot = snapshot_messages([ASK | {"timestamp": 5}])
    assert snapshot.digest == "57b3390d929f97c3959be4393bd83c6becafd025f59e0d4126f829a4ae24ccd0"
    assert snapshot.stats.byte_count == 93
    assert snapshot.stats.user_bytes == 30
    assert snapshot.complete is True
    assert snapshot_messages([{"role": "tool"}, {"role": "toolResult"}, {}]).stats.tool_bytes == 15 + 21


@pytest.mark.hosts
def test_numbers_and_strings_are_written_as_javascript_writes_them():
    need(NODE, "run .ci/install-hosts to get Node")
    values = [1.0, -0.0, 100.0, 1e21, 1e20, 1.5e-7, 1e-6, 0.1, 123456789.125, -2.5e300, 5e-324, "é\u2028\x7f\x01\ud800"]
    hashed = [{"complete": True, "omittedFields": [], "payload": {"a": values}, "role": "unknown"}]
    script = "process.stdout.write(JSON.stringify(JSON.parse(process.argv[1])))"
    written = subprocess.run([NODE, "-e", script, json.dumps(hashed)], capture_output=True, check=True).stdout
    assert snapshot_messages([{"a": values}]).digest == digest_of(written.decode())


def test_what_json_cannot_hold_is_null_and_listed():
    message = {"role": "user", "content": [{"x": float("nan")}], "many": [print] * 20}
    message["self"] = [message["content"], message["content"]]
    message["content"].append(message["content"])
    (taken,) = snapshot_messages([message]).messages
    assert taken.payload["content"] == [{"x": None}, None]
    assert taken.omitted_fields[:2] == ["$.content[0].x", "$.content[1]"]
    assert len(taken.omitted_fields) == 16
    assert taken.omitted_field_count == 26
    assert (taken.complete) is False


@pytest.mark.parametrize(
    "system",
    [
        [],
        [{"role": "system", "content": "Base."}],
        [{"role": "system", "content": [{"type": "text", "text": "Base."}]}],
    ],
)
@pytest.mark.parametrize("injection", ["append", "replace", "control"])
def test_injection(injection, system):
    """The context is in a request once however often it is injected, and the caller's messages stay as they were."""
    injector = ContextInjector(CONTEXT, injection=injection)
    messages = [*system, ASK]
    before = copy.deepcopy(messages)
    sent = injector.inject(injector.inject(messages))
    injector.observe(sent)
    text = json.dumps(sent, ensure_ascii=False)
    assert text.count("Mend café.") == (injection != "control")
    assert ("Base." in text) == (bool(system) and injection != "replace")
    assert injector.certification == ("not_observed" if injection == "control" else "match")
    assert messages == before
    assert injector.certifiable is True


def test_only_the_whole_text_in_a_system_prompt_certifies():
    injector = ContextInjector(CONTEXT)
    prompt = injector.inject("Base.")
    results = []
    for system, messages in ((prompt, []), (prompt.replace("é", "e"), []), ("", [ASK | {"content": prompt}])):
        injector.observe(messages, system=system)
        results.append(injector.certification)
    assert results == ["match", "mismatch", "mismatch"]
    assert (injector.certifiable) is False


@pytest.mark.parametrize("strict", [True, False])
def test_observer_errors_are_collected_and_fail_only_a_strict_certification(strict):
    injector = ContextInjector(CONTEXT, observer=lambda snapshot: 1 / (snapshot.request_sequence - 2), strict=strict)
    for extra in (None, None, object()):
        injector.observe(injector.inject([ASK | {"extra": extra}]))
    assert [(e.request_sequence, e.error[:17]) for e in injector.errors] == [
        (2, "ZeroDivisionError"),
        (3, "JSON cannot hold "),
    ]
    assert injector.certification == "match"
    assert injector.certifiable == (not strict)


def anthropic(name, tool, given, output, failed):
    result = {"type": "tool_result", "tool_use_id": name, "content": output, "is_error": failed}
    call = {"type": "tool_use", "id": name, "name": tool, "input": given}
    return {"role": "assistant", "content": [call]}, {
        "role": "user",
        "content": [result, {"type": "text", "text": "Note."}],
    }


def chat(name, tool, given, output, failed):
    call = {"id": name, "type": "function", "function": {"name": tool, "arguments": json.dumps(given)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}, {
        "role": "tool",
        "tool_call_id": name,
        "content": output,
    }


def responses(name, tool, given, output, failed):
    call = {"type": "function_call", "call_id": name, "name": tool, "arguments": json.dumps(given)}
    return call, {"type": "function_call_output", "call_id": name, "output": output}


def pi(name, tool, given, output, failed):
    result = {
        "role": "toolResult",
        "toolCallId": name,
        "content": [{"type": "text", "text": output}],
        "isError": failed,
    }
    return {
        "role": "assistant",
        "content": [{"type": "toolCall", "id": name, "name": tool, "arguments": given}],
    }, result


def converse(form, steps):
    """Every request that a loop around a Pruner would send."""
    pruner = Pruner()
    history = [{"role": "user", "content": "USER " * 2000}]
    sent = []
    for number, step in enumerate(steps):
        history += form(f"call{number}", *step)
        before = copy.deepcopy(history)
        sent.append(pruner.prune(history))
        assert history == before
        assert len(sent[-1]) == len(history)
    return pruner, sent


def chores(count, size=0):
    return [("bash", {"command": "ls"}, f"chore{n} " + "x" * size, False) for n in range(count)]


@pytest.mark.parametrize("form", [anthropic, chat, responses, pi])
def test_outdated_outputs_go_first_and_evidence_stays(form):
    steps = [
        ("bash", {"command": "mypy"}, "BLOCKER " * 300 + "\nFound 1 error in 1 file (checked 2 source files)", True),
        ("bash", {"command": "pytest"}, "SUPERSEDED " * 3000 + "\n1 failed in 0.1s", True),
        ("read", {"path": "a.py"}, "CHANGED " * 3000, False),
        ("read", {"path": "b.py"}, "CURRENT " * 300, False),
        ("edit", {"path": "a.py"}, "ok", False),
        ("bash", {"command": "pytest -q"}, "1 passed in 0.1s", False),
    ]
    pruner, sent = converse(form, steps + chores(60, 2000))
    texts = [json.dumps(request) for request in sent]
    gone = {word: next((n for n, text in enumerate(texts[5:], 5) if word not in text), None) for word in
            ("BLOCKER", "USER", "SUPERSEDED", "CHANGED", "CURRENT")}  # fmt: skip
    assert (gone["BLOCKER"]) is None
    assert (gone["USER"]) is None
    assert gone["SUPERSEDED"] <= gone["CHANGED"]
    assert gone["SUPERSEDED"] < gone["CURRENT"]
    assert all(f"chore{n - 15} " in texts[n] for n in range(15, 66))
    batches = [n for n in range(1, 66) if sent[n][: len(sent[n - 1])] != sent[n - 1]]
    assert all(later - earlier >= 10 for earlier, later in zip([-1, *batches], batches, strict=False))
    assert "CHANGED" in json.dumps(pruner.recall(texts[-1].partition('file since changed. recall(\\"')[2][:8]))
    with pytest.raises(InputError, match="No pruned output"):
        pruner.recall("nothing")


def test_nothing_is_pruned_where_it_would_not_pay():
    """Each old output is small beside the call that follows it, which would have to be cached again."""
    _, sent = converse(chat, [("write", {"path": "a", "content": "y" * 8000}, "z" * 300, False)] * 60)
    assert "Pruned" not in json.dumps(sent[-1])


@pytest.mark.parametrize("content", ["Base.", [{"type": "input_text", "text": "Base."}]])
def test_a_newer_context_takes_the_place_of_an_older(content):
    older = ContextInjector(compile_context([Source("t", "task", "Old.")]))
    injector = ContextInjector(CONTEXT)
    stale = older.inject([{"role": "developer", "content": content}])
    sent = injector.inject(stale)
    assert "Old." not in json.dumps(sent)
    assert '"type": "text"' not in json.dumps(sent)
    assert not injector.certifiable
    injector.observe(sent)
    assert injector.certifiable
    injector.observe(stale + sent)
    assert injector.certification == "mismatch"


@pytest.mark.parametrize("wrong", [None, {"messages": []}, [object()]])
def test_what_is_no_message_list_is_refused(wrong):
    for call in (Pruner().prune, ContextInjector(CONTEXT).inject):
        with pytest.raises(InputError):
            call(wrong)
