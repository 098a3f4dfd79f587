"""What live tracking takes from a transcript as it grows, and what it stores between one sync and the next."""

import pytest
from msgspec import json
from msgspec.structs import replace
from support.following import token_totals
from support.sessions import FAILED, PASSED, ROOT, WRITERS, ClaudeCode, Codex, Pi

from stillgreen.live.transcripts import Cursor, TranscriptFollower
from stillgreen.store.faults import recent_faults

SESSION = "host:one"
SECRET = "ghp_" + "a1B2" * 9
#: Each reply of a writer has these tokens.
ONE_REPLY = [10, 100, 0, 5]


class Syncs:
    """Syncs the transcript of a writer, with the cursors stored as JSON in between."""

    def __init__(self, writer):
        self.writer = writer
        self.host = next(name for name, kind in WRITERS.items() if isinstance(writer, kind))
        self.stored = b"{}"

    def sync(self, *, has_history=False, save=True):
        if save:
            self.writer.save()
        cursors = json.decode(self.stored, type=dict[str, Cursor])
        follower = TranscriptFollower(cursors)
        follower.follow(
            str(self.writer.path),
            host=self.host,
            session=SESSION,
            session_id=self.writer.id,
            has_history=has_history,
            time_ns=int(self.writer.clock.timestamp() + 0.5) * 10**9 + 500_000_000,
        )
        omitted = follower.catch_up()
        self.stored = json.encode(cursors)
        return omitted

    def tokens(self, **how):
        return token_totals(self.sync(**how).usage.get(SESSION, []))

    def results(self):
        return {call_id: pair for (_, call_id), pair in self.sync().results.items()}

    def read_in_format_1(self, reply="", tokens=()):
        """Store the cursor that format 1 would have, at the end of what has been written."""
        offset = self.writer.save().stat().st_size
        cursor = {
            "host": self.host,
            "session": SESSION,
            "offset": offset,
            "since": "",
            "reply": reply,
            "tokens": tokens,
        }
        self.stored = json.encode({str(self.writer.path): cursor})


@pytest.fixture(params=WRITERS)
def syncs(request, tmp_path):
    return Syncs(WRITERS[request.param](tmp_path / "s.jsonl"))


@pytest.fixture
def claude(tmp_path):
    return Syncs(ClaudeCode(tmp_path / "s.jsonl"))


@pytest.fixture
def codex(tmp_path):
    return Syncs(Codex(tmp_path / "s.jsonl"))


def item(writer, **fields):
    fields = {"type": "CommandExecution", "id": "exec-1", "command": ["bash", "-c", "pytest"]} | fields
    return writer.row("event_msg", type="item_completed", item=fields)


def test_each_reply_is_counted_once(syncs):
    syncs.writer.prompt("Go").say("One.")
    assert syncs.tokens() == ONE_REPLY
    assert syncs.tokens() == [0, 0, 0, 0]
    syncs.writer.say("Two.")
    assert syncs.tokens() == ONE_REPLY


def test_the_history_of_a_resumed_session_is_left_alone(syncs):
    syncs.writer.prompt("Go").say("Old.")
    assert syncs.tokens(has_history=True) == [0, 0, 0, 0]
    syncs.writer.say("New.")
    assert syncs.tokens() == ONE_REPLY


def test_history_that_a_fork_writes_after_its_start_is_left_alone(syncs):
    syncs.writer.prompt("Go").say("Copied.")
    syncs.sync(has_history=True, save=False)
    syncs.writer.say("New.")
    assert syncs.tokens() == ONE_REPLY


def test_what_is_stored_is_small_and_holds_no_secret(syncs):
    syncs.writer.prompt(f"Use {SECRET}")
    for _ in range(300):
        syncs.writer.start(f"GITHUB_TOKEN={SECRET} pytest")
    syncs.writer.say(f"I used {SECRET}.")
    syncs.sync()
    assert SECRET.encode() not in syncs.stored
    assert len(syncs.stored) < 8000


def test_a_position_that_cannot_be_read_costs_only_what_was_new(syncs):
    syncs.sync()
    syncs.writer.prompt("Go").say("One.")
    cursors = json.decode(syncs.stored, type=dict[str, Cursor])
    syncs.stored = json.encode({name: replace(cursor, position="damaged") for name, cursor in cursors.items()})
    assert syncs.tokens() == [0, 0, 0, 0]
    assert len(recent_faults()) == 1
    syncs.writer.say("Two.")
    assert syncs.tokens() == ONE_REPLY


@pytest.mark.parametrize("syncs", ["claude-code", "codex", "pi"], indirect=True)
def test_a_cursor_of_format_1_carries_on(syncs):
    syncs.writer.prompt("Go").say("Counted.")
    syncs.read_in_format_1()
    assert syncs.tokens() == [0, 0, 0, 0]
    syncs.writer.say("New.")
    assert syncs.tokens() == ONE_REPLY


def test_a_cursor_of_format_1_inside_a_split_reply(claude):
    claude.writer.reply({"type": "thinking"}, "msg_1", output_tokens=1)
    claude.read_in_format_1("msg_1", (10, 100, 0, 1))
    claude.writer.reply({"type": "text", "text": "Hi"}, "msg_1", output_tokens=9)
    assert claude.tokens() == [0, 0, 0, 8]


def test_a_cursor_of_format_1_before_a_repeated_total(codex):
    codex.writer.count_reply()
    codex.read_in_format_1(tokens=(110, 5))
    codex.writer.rows.append(codex.writer.rows[-1])
    codex.writer.count_reply()
    assert codex.tokens() == ONE_REPLY


def test_a_cursor_of_format_1_between_a_usage_record_and_its_total(codex):
    codex.read_in_format_1("resp_1")
    codex.writer.count_reply()
    assert codex.tokens() == [0, 0, 0, 0]


def test_a_cursor_of_format_1_between_a_request_and_its_answer(codex):
    call_id = codex.writer.start("pytest")
    codex.read_in_format_1(tokens=(110, 5))
    codex.writer.finish(call_id, FAILED, 1)
    _, result = codex.results()[call_id]
    assert result.exit_code == 1
    assert result.output == FAILED


def test_calls_that_hooks_bring_are_not_taken_again(claude, tmp_path):
    pi = Syncs(Pi(tmp_path / "pi.jsonl"))
    for syncs in (claude, pi):
        syncs.writer.prompt("Go").fails().edit("a.py").passes()
        assert syncs.results() == {}


def test_a_typed_command_whose_output_comes_at_a_later_sync(claude):
    claude.writer.prompt(f"<bash-input>GITHUB_TOKEN={SECRET} pytest</bash-input>")
    assert claude.results() == {}
    assert SECRET.encode() not in claude.stored
    claude.writer.prompt(f"<bash-stdout>{FAILED}</bash-stdout><bash-stderr></bash-stderr>")
    ((call, result),) = claude.results().values()
    assert call.tool == "!"
    assert call.command.endswith(" pytest")
    assert result.output == FAILED


def test_a_background_result_in_the_middle_of_a_turn_is_read_from_its_file(claude, tmp_path):
    (tmp_path / "b1.output").write_text(FAILED)
    fields = {"task-id": "b1", "tool-use-id": "toolu_1", "output-file": tmp_path / "b1.output", "status": "failed"}
    fields["summary"] = "failed with exit code 1"
    notice = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
    attachment = {"type": "queued_command", "prompt": f"<task-notification>{notice}</task-notification>"}
    claude.writer.rows.append({"type": "attachment", "attachment": attachment})
    _, result = claude.results()["toolu_1"]
    assert result.exit_code == 1
    assert result.output == FAILED


def test_a_subagents_tokens_are_not_taken_from_its_parents_rows(claude, tmp_path):
    """Its own file is followed, so they would count twice."""
    (row,) = ClaudeCode(tmp_path / "agent.jsonl", "2222").say("Done.").rows
    claude.writer.rows.append({"type": "progress", "parentToolUseID": "toolu_1", "data": {"message": row}})
    assert claude.tokens() == [0, 0, 0, 0]


def test_a_command_in_a_script_has_the_id_and_the_folder_of_its_item(codex):
    codex.writer.call("exec", 'await tools.exec_command({cmd: "pytest"})')
    item(codex.writer, exit_code=1, cwd=f"file://{ROOT}/my%20api")
    call, result = codex.results()["exec-1"]
    assert call.cwd == f"{ROOT}/my api"
    assert result.exit_code == 1


def test_an_item_that_comes_after_the_turn_was_aborted_still_counts(codex):
    call_id = codex.writer.start("pytest")
    codex.writer.result(call_id, "aborted by user after 2.0s")
    assert codex.results() == {}
    item(codex.writer, id=call_id, exit_code=137)
    assert codex.results()[call_id][1].exit_code == 137


def test_the_last_poll_ends_the_command_that_it_polled(codex):
    call_id = codex.writer.start("pytest")
    codex.writer.yields(call_id, 7, f"using {SECRET}\n")
    assert codex.results() == {}
    assert SECRET.encode() not in codex.stored
    codex.writer.finish(codex.writer.call("write_stdin", session_id=7), PASSED)
    _, result = codex.results()[call_id]
    assert result.exit_code == 0
    assert result.output.startswith("using ")
    assert not result.cut


def test_output_that_was_shortened_to_be_stored_is_marked_as_cut(codex):
    call_id = codex.writer.start("pytest | cat")
    codex.writer.yields(call_id, 7, "a line\n" * 5000)
    codex.sync()
    assert len(codex.stored) < 8000
    codex.writer.finish(codex.writer.call("write_stdin", session_id=7), PASSED)
    assert codex.results()[call_id][1].cut


@pytest.mark.parametrize(("status", "outcome"), [("failed", "interrupted"), ("declined", "refused")])
def test_an_item_with_no_exit_status(codex, status, outcome):
    item(codex.writer, status=status)
    assert codex.results()["exec-1"][1].outcome == outcome


def test_a_command_that_the_user_ran_in_codex(codex):
    item(codex.writer, source="user_shell", exit_code=0)
    assert codex.results()["exec-1"][0].tool == "!"
