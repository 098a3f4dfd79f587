import pytest

from stillgreen.util.redact import excerpt, redact
from stillgreen.util.text import printable

SECRET = "Zx9" * 14


@pytest.mark.parametrize(
    "text",
    [
        f"OPENAI_API_KEY=sk-{SECRET} pytest",
        f"git push https://dev:{SECRET}@example.com/a.git",
        f"token ghp_{SECRET}",
        f"curl -H 'Authorization: Bearer {SECRET}'",
        f'{{"password": "{SECRET}"}}',
        f"api_key: {SECRET}",
        f"deploy --token {SECRET}",
        f"eyJ{SECRET}.eyJ{SECRET}.{SECRET}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}",
    ],
)
def test_secrets_are_redacted(text):
    assert SECRET[:9] not in redact(text)
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "text", ["CI=1 pytest -q", "tests/test_token.py::test_secret", "assert token == 3", "KEY=$KEY"]
)
def test_ordinary_text_is_kept(text):
    assert redact(text) == text


@pytest.mark.parametrize("padding", [0, 50_000])
def test_a_secret_at_the_edge_of_an_excerpt_does_not_leak(padding):
    for shift in range(50):
        assert "Zx9" not in excerpt("a" * (50 + shift) + f" ghp_{SECRET} " + "b" * (200 + padding), 100, 20)


def test_printable_has_no_escapes():
    assert printable("a\x1b[31mb\x1b]0;title\x07c\x9b2J\r\n\u202ed") == "abc 2J d"
