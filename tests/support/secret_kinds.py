"""Makes up secrets of the kinds in `data/secret_kinds.txt`, from a seed."""

import random
import re
import string
import zlib
from pathlib import Path
from typing import NamedTuple

_ALNUM = string.ascii_letters + string.digits
_ALPHABETS = {
    "alnum": _ALNUM,
    "base64": _ALNUM + "+/",
    "digits": string.digits,
    "hex": "0123456789abcdef",
    "letters": string.ascii_letters,
    "lower": string.ascii_lowercase + string.digits,
    "upper": string.ascii_uppercase + string.digits,
    "urlsafe": _ALNUM + "-_",
}
_BLANK = re.compile(r"\{(password|uuid|[a-z0-9]+ \d+)\}")
_WORDS = "maple tiger ocean violet rocket winter copper meadow".split()
#: A token that is known by its form is put where nothing else gives it away.
_CARRIERS = ("{}", "./deploy {} --fast", "error: '{}' was refused", 'got ["{}", 1]', "value={}\nnext line")
#: So many characters of a secret in a row are a leak.
_LEAK_CHARS = 8


class Example(NamedTuple):
    """A text, and the parts of it that are secret."""

    text: str
    secrets: list[str]

    def leaks_into(self, shown):
        """Say whether any stretch of a secret is in `shown`."""
        starts = ((secret, at) for secret in self.secrets for at in range(len(secret) - _LEAK_CHARS + 1))
        return any(secret[at : at + _LEAK_CHARS] in shown for secret, at in starts)


class Kind(NamedTuple):
    """One kind of secret. Its `group` says what gives it away: its form, a name, or its position in a command."""

    name: str
    group: str
    template: str

    @property
    def was_held_back(self):
        """Say whether it is in the third that was scored only after the rules had been tuned."""
        return zlib.crc32(self.name.encode()) % 3 == 0

    def example(self, seed):
        """Fill the template in."""
        chance = random.Random(f"{self.name} {seed}")
        secrets = []

        def fill(blank):
            secrets.append(_made_up(blank[1], chance))
            return secrets[-1]

        text = _BLANK.sub(fill, self.template)
        return Example(chance.choice(_CARRIERS).format(text) if self.group == "form" else text, secrets)


def made_up(blank, seed=0):
    """Fill in one blank, such as `alnum 36` or `password`."""
    return _made_up(blank, random.Random(seed))


def _made_up(blank, chance):
    if blank == "password":
        return f"{chance.choice(_WORDS).title()}{chance.choice('!-_.#*')}{chance.choice(_WORDS)}{chance.randrange(100)}"
    if blank == "uuid":
        return "-".join(_made_up(f"hex {length}", chance) for length in (8, 4, 4, 4, 12))
    alphabet, length = blank.split()
    return "".join(chance.choices(_ALPHABETS[alphabet], k=int(length)))


def _read_kinds():
    group = ""
    for line in (Path(__file__).parent.parent / "data" / "secret_kinds.txt").read_text().splitlines():
        if line.startswith("["):
            group = line.strip("[]")
        elif line and not line.startswith("#"):
            name, template = line.split(maxsplit=1)
            yield Kind(name, group, template.replace("\\n", "\n"))


KINDS = list(_read_kinds())

#: A text that is one of these, over and over, keeps a rule starting and failing.
HOSTILE_UNITS = [
    *"a aB3 aB3/ aB3. key key= key=a. token: token=$a token=( sk- sk-a- ghp_ npm_a_ hvs.a. eyJ eyJaaaaaaaa.".split(),
    *"""://a: ://a:@ ://a:b@@ @:// token=" token=' token=\\" <password> cookie:a= 11111:AA 1Q~ 1//0 \\n""".split(),
    *("key ", "password ", "--token ", "bearer ", "curl ", "curl -u a", 'curl -u "', "mysql -p ", "echo a -stdin "),
    *("htpasswd -b a ", "vault kv put a", "identified by '", "authorization: ", "token: a(", "-----BEGIN PRIVATE KEY"),
    *(
        "Private-Lines: 1\n",
        "hooks.slack.com/a/",
        "password\n ",
        "curl -u '; ",
        "password>",
        "é",
        "docker login -p ",
        "token=a,",
    ),
]
