"""Says what the name of a variable, a field or an option tells of its value."""

from functools import lru_cache
from typing import Literal

from stillgreen.util.secrets.shapes import camel_parts

#: - `password`: any value is secret, even a number or a plain word;
#: - `secret`: any value is, but for a small number, a switch, and code that computes it;
#: - `likely`: a value is, if it looks like a password or a token;
#: - `maybe`: a value is, if it is long and random.
Hint = Literal["password", "secret", "likely", "maybe"]

#: A name that tells anything has one of these in it, in lower case.
FRAGMENTS = tuple("key token secret pass pwd _pw psk auth cred salt sig= signature sess _pat mnemonic".split())

_PASSWORDS = tuple(b"password passwd passphrase passcode mnemonic sshpass rootpw".split())
#: After another word, these mean a password. Alone, they are a folder or a test's result.
_SHORT_PASSWORDS = frozenset(b"pass pwd pw psk".split())
_SECRETS = tuple(b"secret token credential credentials apikey accesskey secretkey privatekey authkey".split())
_KINDS_OF_KEY = frozenset(
    b"""
    api access secret private account app application auth client consumer deploy encryption license licence master
    service session shared signing subscription admin hmac jwt aes crypto ssh gpg role write
    """.split()
)
_MAYBE = frozenset(b"key keys secrets auth authorization creds salt sig signature session pat pass".split())
#: After one of these, a key or a token is none that opens anything.
_HARMLESS_BEFORE = frozenset(
    b"""
    public pub publishable cache sort primary foreign partition idempotency object row group hash lookup unique s3
    bos eos pad unk sep cls mask stop page cancellation first all should must will tests test to second multi one
    """.split()
)
#: These may follow the word that matters, as in `API_KEY_PROD`.
_QUALIFIERS = frozenset(
    b"""
    prod production dev development stage staging test live local ci qa old new base value data string b64 base64 hex
    raw plain primary secondary backup v phrase
    """.split()
)
#: A name that ends so is about a secret, and does not hold it.
_HARMLESS_AFTER = frozenset(
    b"""
    id ids name names file files path dir url uri endpoint host type kind mode format count length len size limit usage
    budget ttl timeout expiry at env var ref arn header prefix hash digest sha fingerprint version algorithm method
    provider field error stdin
    """.split()
)


@lru_cache(1024)
def hint_of(name: bytes) -> Hint | None:
    """Return what a name tells of its value, or None if it is no name for a secret."""
    *outer, last = name.split(b".")
    words = [part.lower() for part in camel_parts(last) if not part.isdigit()]
    while len(words) > 1 and words[-1] in _QUALIFIERS:
        words.pop()
    if not words or words[-1] in _HARMLESS_AFTER:
        return None
    if outer and len(words) == 1:  # as in `api.key`
        words = [part.lower() for part in camel_parts(outer[-1])[-1:]] + words
        return _hint_of_ending(words, is_variable=False)
    if hint := _hint_of_ending(words, is_variable=last.isupper()):
        return hint
    earlier = (_hint_of_ending(words[:count], is_variable=False) for count in range(1, len(words)))
    return "likely" if any(hint in ("password", "secret") for hint in earlier) else None


def _hint_of_ending(words: list[bytes], *, is_variable: bool) -> Hint | None:
    word = words[-1]
    before = words[-2] if len(words) > 1 else b""
    if word.endswith(_PASSWORDS) or (before, word) == (b"pass", b"phrase"):
        return "password"
    is_prefix_of_variable = is_variable and (before == b"test" or word == b"salt")
    if before in _HARMLESS_BEFORE and not is_prefix_of_variable:
        return None
    if word.endswith(_SECRETS):
        return "secret"
    if word in _SHORT_PASSWORDS and before:
        return "secret"
    if word == b"key" and before and (is_variable or before in _KINDS_OF_KEY):
        return "secret"
    if word in (b"pwd", b"psk") or (is_variable and word in (b"salt", b"pat", b"auth", b"pass")):
        return "likely"
    return "maybe" if word in _MAYBE or word.endswith((b"sessionid", b"sessid")) else None
