"""A project's sessions as a list, for the morning after."""

from rich.console import Console
from rich.text import Text

from stillgreen.cli.render.style import DATE_AND_TIME, counted_title, lines, local_time, plain, section, word
from stillgreen.cli.render.wording import short_kind
from stillgreen.reports.sessions import SessionSummary
from stillgreen.util.format import plural, short_id

_SHOWN_SESSIONS = 10
_SHOWN_ALARMS = 3


def show_sessions(out: Console, sessions: list[SessionSummary], *, everything: bool) -> None:
    """Print what each session was asked, how it ended and its alarms. Unless `everything`, only the latest."""
    shown = sessions if everything else sessions[:_SHOWN_SESSIONS]
    section(out, counted_title("Sessions", len(shown), len(sessions)), [_row(session) for session in shown])
    more = "Add --all for the rest. " if len(shown) < len(sessions) else ""
    out.print()
    out.print(plain(f"{more}For one session's story, run `stillgreen audit --session {short_id(shown[0].id)}`.", "dim"))


def _row(session: SessionSummary) -> list[Text]:
    when = Text(local_time(session.ended, DATE_AND_TIME), "dim")
    who = lines(plain(f"{short_id(session.id)} {session.host}"), when)
    alarms = [plain(f"“{claim.text[:80]}”: {claim.why}", "yellow", most=240) for claim in session.alarms]
    goal = plain(session.goal or "no prompt was seen", "bold", most=160)
    return [who, lines(goal, _ending(session), *alarms[-_SHOWN_ALARMS:])]


def _ending(session: SessionSummary) -> Text:
    parts = [word(session.task_status)]
    for kind, standing in session.standings.items():
        parts.append(Text.assemble(f"{short_kind(kind)} ", word(standing)))
    parts.append(Text(f"{plural(len(session.changed_files), 'file')} changed"))
    if session.alarms:
        settled = ", settled since" if session.open_alarms == 0 else ""
        parts.append(Text(plural(len(session.alarms), "alarm") + settled, "yellow"))
    return Text(" · ").join(parts)
