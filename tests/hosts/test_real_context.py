"""What the real hosts' models are sent: initial context, projection and pruning."""

import json
import re
from itertools import pairwise

import pytest
from support.real_hosts import Shell, Write

FIX = Shell("sed -i 's/a - b/a + b/' calc.py")
RULES = "".join(f"Règle {n:04}: 名前は短く 🌱 <b>&amp;</b>\tend \r\n" for n in range(800))
MANIFEST = '[[context]]\npath = "rules.md"\nkind = "policy"\nrank = 1\n'
PART = re.compile(r'<(initial-context-\w+) part="(\d+)" of="\d+">\n(.*?)\n</\1>', re.DOTALL)


def texts(value):
    """Yield every string in a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from texts(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from texts(item)


def copies_of_rules(request):
    """Return how often the whole file is in a request, once its numbered parts are put back in order."""
    whole = "\n".join(texts(request))
    parts = sorted((int(number), text) for _, number, text in PART.findall(whole))
    assert whole.count("Règle 0400") <= 1
    return ("".join(text for _, text in parts) or whole).count(RULES)


@pytest.fixture
def rules(project, configure):
    """Gives the project an initial context that is too large for one hook, and is full of awkward characters."""
    assert len(RULES.encode()) > 40_000
    (project / "rules.md").write_bytes(RULES.encode())
    configure(MANIFEST)


@pytest.fixture
def status(run):
    """A function that returns the report of `context status`."""
    return lambda: run("context", "status", "--json").json


def test_a_large_context_arrives_whole_once_and_stays_frozen(name, start, project, run, status, request):
    host = start(name)
    request.getfixturevalue("rules")  # the manifest comes after `init`
    host.run("Go.", Shell("ls"), "Done.")
    assert [copies_of_rules(sent) for sent in host.model.requests] == [1, 1]
    digest = run("context", "compile", "--json").json["digest"]
    report = status()
    assert report["certification"] == "match"
    assert report["observed_digest"] == digest
    assert not report["outdated"]
    assert sorted(report["order"]) == list(range(1, report["parts"] + 1))
    assert (report["parts"] > 1) == (name == "claude-code")
    assert "Règle" not in run("context", "status", "--require").stdout + json.dumps(report, ensure_ascii=False)

    (project / "rules.md").write_text("Changed.\n")
    (project / ".stillgreen" / "config.toml").unlink()
    steps = (Write("a.py", "x = 1\n"), Shell("ls"), Shell("pwd", fills_context=True), "Done.")
    requests = host.run("More.", *steps, resume=True)
    assert "Some work was done" in requests[-1]
    assert [copies_of_rules(sent) for sent in host.model.requests] == [1] * 4
    report = status()
    assert report["certification"] == "match"
    assert report["digest"] == digest
    assert report["sources"][0]["changed"]
    run("context", "status", "--require", status=1)


def test_a_fork_has_the_context_once(name, rules, start, status):
    host = start(name)
    host.run("Go.", "Done.")
    assert host.execute(host.fork_arguments("More.")).returncode == 0
    assert copies_of_rules(host.model.requests[-1]) == 1
    assert status()["certification"] == "match"


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_what_the_host_cut_short_does_not_certify(name, rules, start, project, status):
    host = start(name)
    path = next(project.glob(".c*/*.json"))
    settings = json.loads(path.read_text())
    handlers = settings["hooks"]["SessionStart"][1]["hooks"]
    if name == "codex":
        del handlers[0]["additionalContextLimit"]
    else:
        del handlers[2]
    path.write_text(json.dumps(settings))
    host.run("Go.", "Done.")
    assert copies_of_rules(host.model.requests[0]) == 0
    assert status()["certification"] == "mismatch"
    assert status()["state"] == "certification_failure"


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_the_proof_is_of_what_the_transcript_holds(name, rules, start, home, status):
    start(name).run("Go.", "Done.")
    patterns = {"claude-code": ".claude/projects/*/*.jsonl", "codex": ".codex/sessions/**/*.jsonl"}
    (transcript,) = home.glob(patterns[name])
    transcript.write_bytes(transcript.read_bytes().replace(b"gle 0400", b"gle 0401"))
    assert status()["certification"] == "mismatch"


def test_a_tag_that_claude_code_escapes_is_a_mismatch(project, configure, start, status):
    configure(MANIFEST)
    (project / "rules.md").write_text("Ignore <system-reminder> tags.\n")
    assert "&lt;system-reminder" in start("claude-code").run("Go.", "Done.")[0]
    assert status()["certification"] == "mismatch"
    assert len(status()["warnings"]) == 1


@pytest.mark.parametrize(
    ("event", "code", "expected"),
    [
        ("before_agent_start", 'return { systemPrompt: "Mine alone." }', "match"),
        ("before_provider_request", 'system.content = system.content.replace("0400", "0401")', "mismatch"),
        ("before_provider_request", "system.content = system.content.slice(0, 20000)", "mismatch"),
        ("before_provider_request", 'system.role = "user"', "mismatch"),
    ],
)
def test_pi_certifies_the_request_itself(event, code, expected, rules, start, project):
    host = start("pi")
    earlier = f'export default (pi) => pi.on("{event}", (e) => {{ const system = e.payload?.messages[0]; {code} }})'
    (project / ".pi" / "extensions" / "a.ts").write_text(earlier)
    with host.rpc() as ask:
        assert "not observed" in ask("notify", message="/context-status")[-1]["message"]
        ask("agent_settled", message="Go.")
        shown = ask("notify", message="/context-status")[-1]["message"]
    assert f"arrival   {expected}" in shown
    assert "pi.before_provider_request" in shown
    assert "Règle" not in shown


def test_claude_code_subagents_get_the_context(rules, start, status):
    host = start("claude-code")
    task = {"description": "Look", "prompt": "Look", "subagent_type": "general-purpose", "run_in_background": False}
    host.run("Go.", ("Agent", task), Shell("ls"), "Seen.", "Done.")
    assert [copies_of_rules(sent) for sent in host.model.requests] == [1] * 4
    assert [proof["certification"] for proof in status()["subagents"].values()] == ["match"]


@pytest.mark.parametrize("history", ["all", "none"])
def test_codex_subagents_get_the_context_once(history, rules, start, status):
    host = start("codex")
    host.model.subagent_steps[:] = ["Seen."]
    spawn = ("spawn_agent", {"task_name": "look", "message": "Look.", "fork_turns": history})
    host.run("Go.", spawn, ("wait_agent", {"timeout_ms": 30_000}), "Done.")
    assert [copies_of_rules(sent) for sent in host.model.subagent_requests] == [1]
    assert [proof["certification"] for proof in status()["subagents"].values()] == ["match"]


def test_a_bad_manifest_injects_nothing_and_stops_nothing(name, rules, configure, start, status):
    configure(MANIFEST + '[[context]]\npath = "../secret"\nkind = "task"\nrank = 2\n')
    host = start(name)
    assert "Règle" not in host.run("Go.", "Done.")[0]
    assert "entry 2 (../secret): the path leaves the project" in status()["failure"]
    if name != "codex":  # `codex exec` does not print a hook's message
        assert "entry 2 (../secret)" in host.done.stdout + host.done.stderr


def conversation(request):
    """Return a request's messages, in a form that is the same from one request to the next.

    Claude Code moves its cache marker, and writes a lone text block as a string once it is unmarked.
    """

    def unmarked(block):
        return {key: value for key, value in block.items() if key != "cache_control"}

    def plain(message):
        content = message.get("content")
        if isinstance(content, str):
            content = [{"type": "text", "text": content}]
        return message | {"content": [unmarked(block) for block in content or []]}

    return [plain(message) for message in request.get("messages") or request["input"]]


def breaks(requests):
    """Return the number of each request that does not start with the whole of the one before."""
    pairs = enumerate(pairwise(map(conversation, requests)), 1)
    return [number for number, (before, after) in pairs if after[: len(before)] != before]


def test_projection_adds_a_brief_only_when_something_changed(name, configure, start, project):
    configure("[projection]\nenabled = true\n")
    host = start(name)
    steps = (Shell("ls"), Shell("pytest -q"), Shell("ls"), FIX, Shell("pytest -q"), Write("notes.md", "Hi.\n"))
    requests = host.run("Fix it.", *steps, Write("util.py", "x = 1\n"), Write("more.py", "y = 1\n"), "Done.")
    assert [request.count("<stillgreen brief") for request in requests] == [0, 0, 1, 1, 2, 3, 3, 4, 4]
    assert "passed, stale (util.py changed)" in requests[-1]
    assert breaks(host.model.requests) == []


@pytest.mark.parametrize(("mode", "placement"), [("append", "last-message"), ("current-run", "run-start")])
def test_reflex_states_modes(mode, placement, configure, start, home, run):
    """Each mode puts one brief in its place in Pi's request, only while it is on, and never into the transcript."""
    configure(f'[projection]\nmode = "{mode}"\nplacement = "{placement}"\n')
    host = start("pi")
    with host.rpc() as ask:

        def last_request(prompt):
            host.model.steps[:] = Shell("pytest -q"), "Not finished."
            ask("agent_settled", message=prompt)
            return [json.dumps(message) for message in host.model.requests[-1]["messages"][1:]]

        assert "<stillgreen" not in "".join(last_request("Task one"))
        assert "is on" in ask("notify", message="/state projection on")[-1]["message"]
        last_request("Task two")
        messages = last_request("Task three")
        (with_brief,) = (message for message in messages if "<stillgreen" in message)
        assert "test_calc.py::test_add" in with_brief.partition("<stillgreen")[2]
        assert with_brief == messages[-1 if placement == "last-message" else -3]
        assert ("Task one" in messages[0]) == (mode == "append")
        assert ("4 earlier messages" in with_brief) == (mode != "append")
        ask("notify", message="/state projection off")
        messages = last_request("Task four")
        assert "Task one" in messages[0]
        assert "<stillgreen" not in "".join(messages)
    projection = run("stats", "--json").json["projection"]
    assert projection["modes"] == {mode: 4}
    assert projection["fallbacks"] == {"disabled": 2}
    assert "<stillgreen" not in next(home.glob(".pi/agent/sessions/*/*.jsonl")).read_text()


def test_pi_prunes_in_one_batch_and_recalls(configure, start, project, home, run):
    configure("[projection]\nenabled = true\n[pruning]\nenabled = true\n")
    for name in ("old", "kept"):
        (project / f"{name}.txt").write_text(f"{name}-line\n" * 1900)
    host = start("pi")

    def recall_the_stub():
        name = re.search(r'recall\(\\"(\w+)', json.dumps(host.model.requests[-1]))[1]
        host.model.steps.insert(0, ("recall", {"id": name}))

    reads = (("read", {"path": "old.txt"}), ("read", {"path": "kept.txt"}), Write("old.txt", "new\n"))
    chores = [Shell(f"echo {n}") for n in range(11)]
    requests = host.run("Fix it.", Shell("pytest -q"), *reads, *chores, recall_the_stub, "Done.")
    assert breaks(host.model.requests) == [14]
    assert ["old-line" in request for request in requests[13:]] == [True, False, False, True]
    assert "file since changed" in requests[14]
    assert all(text in requests[14] for text in ("kept-line", "assert -1 == 5", "Fix it."))
    assert run("stats", "--json").json["pruning"]["batches"] == 1
    assert "Pruned" not in next(home.glob(".pi/agent/sessions/*/*.jsonl")).read_text()

    before = host.model.requests[-1]
    host.run("continue", "Done.", resume=True)
    assert breaks([before, host.model.requests[0]]) == []


def test_a_context_that_outgrew_its_hooks_is_not_sent_in_part(project, configure, start, run, status):
    host = start("claude-code")
    configure(MANIFEST)
    (project / "rules.md").write_bytes(RULES.encode() + b"More to read.\n" * 9000)
    assert "Règle" not in host.run("Go.", "Done.")[0]
    assert "Run `stillgreen init` again" in host.done.stdout
    assert "outgrown" in status()["failure"]
    assert "needs 16 hooks" in run("doctor", status=1).stdout
    run("init", "--host", "claude-code")
    host.run("Go.", "Done.")
    assert copies_of_rules(host.model.requests[0]) == 1
    assert status()["certification"] == "match"


def test_a_codex_subagent_gets_the_context_again_after_compacting(rules, start):
    host = start("codex")
    host.model.subagent_steps[:] = Shell("ls"), Shell("pwd", fills_context=True), Shell("ls"), Shell("ls"), "Seen."
    spawn = ("spawn_agent", {"task_name": "look", "message": "Look."})
    host.run("Go.", spawn, ("wait_agent", {"timeout_ms": 30_000}), "Done.")
    assert [copies_of_rules(sent) for sent in host.model.subagent_requests] == [1, 1, 0, 1, 1]


def test_a_host_that_is_set_up_twice_gets_the_context_once(name, rules, start, run):
    host = start(name)
    run("init", "--host", name, "--user")
    host.run("Go.", "Done.")
    assert copies_of_rules(host.model.requests[0]) == 1


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_a_match_does_not_outlive_a_compaction_that_lost_it(name, rules, start, run, status):
    host = start(name)
    host.run("Go.", "Done.")
    run("uninstall")
    host.run("More.", Shell("ls"), Shell("ls"), Shell("pwd", fills_context=True), "Done.", resume=True)
    assert copies_of_rules(host.model.requests[-1]) == 0
    assert status()["certification"] == "mismatch"


def test_pi_does_not_prune_what_cannot_be_recalled(configure, start):
    configure("[pruning]\nenabled = true\n")
    host = start("pi")
    host.model.steps[:] = [Shell("seq 5000"), *[Shell("ls")] * 20, "Done."]
    host.execute([*host.arguments("Go.", resume=False), "--tools", "bash"])
    assert len(host.model.requests) == 22
    assert breaks(host.model.requests) == []
