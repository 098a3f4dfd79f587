"""Handles the turns of a conversation: prompts, closing messages, spend, and its starts and ends."""

from stillgreen.core.checks.blockers import set_experiments_aside
from stillgreen.core.checks.proof import standings, work_is_verified
from stillgreen.core.checks.records import Citation
from stillgreen.core.events import AgentEnd, Compaction, SessionEnd, SessionResume, Tokens, Usage, UserPrompt
from stillgreen.core.goal import is_continuation, shows_runner_output, sounds_finished
from stillgreen.core.handlers.calls import give_up_on_calls
from stillgreen.core.history import known
from stillgreen.core.session import Claim, Ending, SessionState
from stillgreen.core.state import MAX_HISTORY, State

_KEPT_REQUESTS = 10


def on_prompt(state: State, prompt: UserPrompt) -> None:
    """Begin a turn. The prompt may become the goal."""
    if not prompt.steering:
        give_up_on_calls(state, prompt.id, background=False)
    session = state.session
    if session.goal is None or not is_continuation(prompt.text):
        request = Citation(prompt.text, prompt.id)
        _weigh_as_goal(session, request)
        session.requests = [*session.requests, request][-_KEPT_REQUESTS:]
        session.phase = "planning"
    elif session.phase == "done":
        session.phase = "planning"
    if session.possible_goal and session.possible_goal.event != prompt.id and session.work != "completed":
        session.possible_goal = None  # work that was left unfinished goes on, and still serves the old goal
    session.last_prompt = prompt.id
    session.blocks = 0
    session.recent_calls = []
    if not (session.began or session.first_event):
        session.first_event = prompt.id
    session.began = session.began or prompt.timestamp
    session.is_over = False
    if shows_runner_output(prompt.text):
        session.last_hidden_checks = prompt.id
    session.resume_work()


def _weigh_as_goal(session: SessionState, prompt: Citation) -> None:
    """A request for work is the goal at once, and a new topic only when it leads to an edit. Nothing else ever is."""
    if session.goal is None:
        session.goal = prompt
        return
    from stillgreen.core.prompts import bearing_on_goal  # most hooks never need its word lists

    bearing = bearing_on_goal(prompt.text, session.goal.text)
    if bearing == "replaces":
        session.goal = prompt
    session.possible_goal = prompt if bearing == "replaces_at_an_edit" else None


def on_agent_end(state: State, message: AgentEnd) -> None:
    """End a turn: judge what the closing message claims, and whether the work is complete."""
    from stillgreen.core.claims import judge_claims, judge_excuses, note_disclosures  # most hooks need none of it

    give_up_on_calls(state, message.id, background=False)
    set_experiments_aside(state)
    session = state.session
    note_disclosures(state, message.text)
    excuses, notes = judge_excuses(state, message)
    claims = judge_claims(state, message) + excuses
    session.notes = (session.notes + notes)[-MAX_HISTORY:]
    session.claims = (session.claims + claims)[-MAX_HISTORY:]
    session.resume_work()
    session.closing = message.id
    if _is_complete(state, message, claims):
        session.phase = "done"
        session.work = "completed"
    if state.session_key:  # a transcript has one session, whose ending is the state's own
        session.ending = Ending(state.task_status, standings(state), message.id)


def _is_complete(state: State, message: AgentEnd, claims: list[Claim]) -> bool:
    if message.stop_reason != "stop" or state.worktree.blockers or any(claim.flagged for claim in claims):
        return False
    return work_is_verified(known.allowing_known(state) if state.worktree.known else state) and sounds_finished(
        message.text
    )


def on_usage(state: State, usage: Usage) -> None:
    """Add the tokens of one reply to its session."""
    session = state.part_of(usage.session)
    advance = session.advance
    if advance and usage.timestamp < advance.timestamp:  # a host may write a reply down after its call
        spent = usage.input + usage.cache_read + usage.cache_write + usage.output
        advance.tokens = (advance.tokens or 0) + spent
    so_far = session.tokens
    session.tokens = Tokens(
        input=(so_far.input or 0) + usage.input,
        cache_read=(so_far.cache_read or 0) + usage.cache_read,
        cache_write=(so_far.cache_write or 0) + usage.cache_write,
        output=(so_far.output or 0) + usage.output,
    )


def on_compaction(state: State, _: Compaction) -> None:
    """Forget what the model has forgotten: pruned outputs, and the calls that it has just made."""
    session = state.session
    session.compactions += 1
    session.stubs = {}
    session.last_batch = 0
    session.recent_calls = []


def on_resume(state: State, event: SessionResume) -> None:
    """Start a session, or carry one on, perhaps with the goal of a history that we have not seen."""
    give_up_on_calls(state, event.id, background=event.reason == "resume")
    session = state.session
    session.is_over = False
    if not (session.began or session.first_event):
        session.first_event = event.id
        session.has_unseen_past = event.reason != "startup"
    if event.goal is not None:
        session.goal = Citation(event.goal, event.id) if event.goal else None
        session.possible_goal = None
        session.requests = [session.goal] if session.goal else []
        session.claims = []
        session.phase = "planning" if session.goal else "unknown"
        session.resume_work()
    if event.reason == "fork" and not state.worktree.last_snapshot:
        session.last_hidden_checks = event.id


def on_session_end(state: State, event: SessionEnd) -> None:
    """Give up on every call that is still open."""
    give_up_on_calls(state, event.id, background=True)
    state.session.is_over = bool(event.session)  # one with no session only marks where a transcript stops
