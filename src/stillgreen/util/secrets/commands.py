"""Finds secrets by their position in the command of a well-known program, as in `docker login -p SECRET`."""

import re
from collections.abc import Iterator
from functools import cache

from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.secrets import Span
from stillgreen.util.secrets.patterns import is_placeholder
from stillgreen.util.secrets.shapes import ALNUM, table_keeping

_USER_AND_COLON = r"""[ =]?["']?[^\s:"']{0,200}:"""
#: Each row: some programs, text that their command must have, and a pattern for what comes just before the secret.
_ROWS = (
    ("docker podman buildah skopeo nerdctl helm oras crane az oc cf", " login", r" -p[ =]?"),
    ("az", " secret set", r" --value[ =]"),
    ("aws", " put-parameter", r" --value[ =]"),
    ("aws", " secretsmanager", r" --secret-string[ =]"),
    ("gh glab", " secret set", r" (?:-b|--body)[ =]"),
    ("kubectl oc", " secret ", r""" --from-literal[ =]["']?[\w.-]{1,200}="""),
    ("vault", " login", r" login (?!-)"),
    ("vault", " unseal", r" unseal (?!-)"),
    ("vault", " kv put", r" (?!-)[\w.-]{1,200}="),
    ("curl", " -u", rf" (?:-u|--user){_USER_AND_COLON}"),
    ("curl", "-user", rf" --(?:proxy-)?user{_USER_AND_COLON}"),
    ("curl", "u ", rf" -[A-Za-z]{{1,6}}u{_USER_AND_COLON}"),
    ("curl", " -b ", r" -b (?=\S{1,200}=)"),
    ("curl", " --cookie ", r" --cookie (?=\S{1,200}=)"),
    ("http https xh", " -a ", rf" -a{_USER_AND_COLON}"),
    ("http https xh", " --auth", rf" --auth{_USER_AND_COLON}"),
    ("lftp", " -u ", r" -u [^\s,]{1,200},"),
    ("mysql mysqldump mysqladmin mysqlsh mysqlimport mariadb mariadb-dump 7z 7za rar unrar", " -p", r" -p"),
    ("mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh twine", " -p", r" -p ?"),
    ("sshpass", " -p", r"sshpass -p ?"),
    ("redis-cli valkey-cli", " ", r" (?:-a|--pass|AUTH|auth) "),
    ("sqlcmd bcp zip unzip mosquitto_pub mosquitto_sub ipmitool", " -P", r" -P ?"),
    ("ldapsearch ldapadd ldapmodify ldapdelete ldappasswd ldapwhoami", " -w", r" -w ?"),
    ("smbclient rpcclient", "%", r""" (?:-U ?|--user[ =])["']?[^\s%]{1,200}%"""),
    ("sqlplus", "/", r"sqlplus (?:-\w+ )?\w{1,200}/"),
    ("openssl", "pass:", r"\bpass:"),
    ("openssl", " -", r" -[kK] "),
    ("keytool jarsigner", "pass ", r" -(?:src|dest|new)?(?:store|key)pass "),
    ("ssh-keygen", " -", r" -[NP] "),
    ("security", "-keychain", r" -p "),
    ("security", " add-", r" -w "),
    ("security", " import ", r" -P "),
    ("nuget", " push", r" -k "),
    ("cargo", " login", r"cargo login (?!-)"),
    ("ngrok", "authtoken ", r"authtoken "),
    ("snyk", " auth ", r" auth (?!-)"),
    ("htpasswd", " -", r" -[A-Za-z]{0,5}b[A-Za-z]{0,5} (?:\S{1,200} ){1,4}(?=\S{1,200} *$)"),
    ("net", " use ", r" /user:\S{1,200} (?!/)"),
    ("rabbitmqctl", "_", r" (?:add_user|change_password) \S{1,200} "),
)
_VALUE = r"""(?:"([^"\n]{1,2000})"|'([^'\n]{1,2000})'|(?!-)([^\s"'`]+))"""
_REST_OF_COMMAND = lazy_pattern(r"""(?:[^\n|;&"'\\]|\\\r?\n|"[^"\n]*"|'[^'\n]*'|["'\\])*+""")
_WORD_CHARACTERS = table_keeping(ALNUM + b"-_")


def _rows_by_program() -> dict[bytes, list[tuple[str, str]]]:
    rows: dict[bytes, list[tuple[str, str]]] = {}
    for programs, needed, lead in _ROWS:
        for program in programs.encode().split():
            rows.setdefault(program, []).append((needed, lead))
    return rows


_BY_PROGRAM = _rows_by_program()
_PROGRAMS = frozenset(_BY_PROGRAM)
_compiled = cache(re.compile)


def programs_in(data: bytes) -> frozenset[bytes]:
    """Return the well-known programs that a text names."""
    return _PROGRAMS.intersection(data.translate(_WORD_CHARACTERS).split())


def find_in_commands(text: str, data: bytes, programs: frozenset[bytes]) -> Iterator[Span]:
    """Yield the secrets that the commands of some `programs` are given. `data` is the text in ASCII."""
    for program in programs:
        rows = [(needed, lead) for needed, lead in _BY_PROGRAM[program] if needed in text]
        for start, end in _commands_of(program, text, data) if rows else ():
            for needed, lead in rows:
                if text.find(needed, start, end) >= 0:
                    yield from _values_after(lead, text, start, end)


def _commands_of(program: bytes, text: str, data: bytes) -> Iterator[Span]:
    start = data.find(program)
    while start >= 0:
        end = start + len(program)
        is_whole_word = not data[max(0, start - 1) : start].translate(_WORD_CHARACTERS).strip()
        if is_whole_word and data.startswith((b" ", b".exe "), end) and (rest := _REST_OF_COMMAND.match(text, end)):
            end = rest.end()
            yield start, end
        start = data.find(program, end)


def _values_after(lead: str, text: str, start: int, end: int) -> Iterator[Span]:
    for match in _compiled(lead + _VALUE).finditer(text, start, end):
        group = match.lastindex or 0
        if not is_placeholder(match[group]):
            yield match.span(group)
