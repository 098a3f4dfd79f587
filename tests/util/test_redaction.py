import json
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.secret_kinds import HOSTILE_UNITS, KINDS, made_up

from stillgreen.util.redact import may_hold_secret, redact, redact_json, redact_name, redact_path

TOKEN = "ghp_" + made_up("alnum 36")
OTHER_TOKEN = "ghp_" + made_up("alnum 36", seed=1)
PASSWORD = made_up("password")


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_each_kind_of_secret_is_redacted_once_and_for_all(kind):
    for seed in range(5):
        example = kind.example(seed)
        safe = redact(example.text)
        assert not example.leaks_into(safe), safe
        assert redact(safe) == safe
        assert may_hold_secret(json.dumps({"output": "a line\n" + example.text}))


@pytest.mark.parametrize(
    "text",
    [
        "--- PASS: TestParseTranscriptV2 (0.00s)",
        "BenchmarkRunBootstrapEmptyTarget-8   \t 12 ns/op",
        "FAILED tests/test_token.py::test_secret_key_is_rotated_after_30_days[sha256-2] - assert 1 == 2",
        "test auth::tests::password_is_checked ... ok",
        "test_password: FAILED",
        "12 passed, 1 failed; pass=12 tests_pass=true max_tokens=4096 TOKEN_BUDGET=100",
        "src/secret.py:120:def load_v2():",
        f"commit {made_up('hex 40')}",
        f"image@sha256:{made_up('hex 64')}",
        f'"integrity": "sha512-{made_up("base64 86")}=="',
        f"golang.org/x/text v0.3.0 h1:{made_up('base64 43')}=",
        f"cache_key={made_up('hex 32')} session_id={made_up('uuid')} toolu_01{made_up('alnum 22')}",
        f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5{made_up('base64 48')} me",
        "npm_config_user_agent hf_hub_download_timeout ASIA_PACIFIC_SOUTH_EAST npm_config_cache=/tmp/a1B2c3",
        "const token = await getToken(); connect(password=password, api_key=os.environ['K'])",
        "password: str",
        "s.handleUploadPackV2LSRefs(w, request)",
        'url + "token=" + token + "&a"',
        "TOKEN=$TOKEN API_KEY=${{ secrets.KEY }} PASSWORD='<your password>' TOKEN_FILE=/run/a1b2c3 PWD=/home/me2",
        "docker run -p 8080:80 app && mkdir -p out && ssh -p 2222 db && mysql -p shop",
        "docker login --password-stdin r.example.com",
        "http://localhost:3000/@vite/client ssh://git@example.com/a.git",
        f"https://docs.example.com/document/d/{made_up('alnum 44')}/edit",
        "SECRET_BACKEND=vault pytest --sort-key=name",
    ],
)
def test_names_hashes_counts_and_code_stay_readable(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"API_KEY={TOKEN} pytest -q", "API_KEY=[redacted] pytest -q"),
        (f"docker login -u me -p {PASSWORD} r.io && ls -p a", "docker login -u me -p [redacted] r.io && ls -p a"),
        (f"İİ é postgres://me:{PASSWORD}@db/shop", "İİ é postgres://me:[redacted]@db/shop"),
        ("DB_PASSWORD=abc,def make", "DB_PASSWORD=[redacted] make"),
        ("--set token=abc,replicas=2", "--set token=[redacted],replicas=2"),
        ("SECRET: abc123=def456", "SECRET: [redacted]"),
        ("X-Api-Key: abcdefghijklmnop", "X-Api-Key: [redacted]"),
        ("api_key = not-for-you", "api_key = [redacted]"),
        ("gh auth login --with-token <<< abcdef", "gh auth login --with-token <<< [redacted]"),
        (f'{{"password": "{PASSWORD}", "n": 1}}', '{"password": "[redacted]", "n": 1}'),
    ],
)
def test_only_the_secret_goes_and_a_password_leaves_nothing_to_guess_by(text, expected):
    assert redact(text) == expected


@pytest.mark.parametrize("template", ["/p/{}/a.py", "/p/test_{}.py", "/p/token={}/a.py"])
def test_paths_that_differ_in_a_secret_stay_apart_and_keep_their_shape(template):
    one, other = (redact_path(template.format(token), "/p") for token in (TOKEN, OTHER_TOKEN))
    assert one != other
    assert TOKEN[4:12] not in one
    assert one.endswith(".py")
    assert one.count("/") == template.count("/")
    assert redact_path(one, "/p") == one


def test_the_root_of_a_path_is_kept():
    assert redact_path(f"/{TOKEN}/a.py", f"/{TOKEN}") == f"/{TOKEN}/a.py"


@pytest.mark.parametrize("template", ["a.py::test_login[password={}]", "a.py::test_url[ftp://me:{}@host]"])
def test_tests_that_differ_in_a_secret_stay_apart(template):
    one, other = (redact_name(template.format(value)) for value in ("abc", "xyz"))
    assert one != other
    assert one.startswith(template.partition("{")[0] + "[redacted]~")
    assert redact(one) == one


def test_a_field_is_redacted_by_its_name():
    value = {"db": {"clientSecret": "plain", "tokens": "many", "sort_key": "name"}}
    assert redact_json(value) == {"db": {"clientSecret": "[redacted]", "tokens": "many", "sort_key": "name"}}


PIECES = st.sampled_from([*HOSTILE_UNITS, *string.punctuation, " ", "\n", "\ud800", TOKEN, PASSWORD, "[redacted]"])


@given(st.lists(PIECES | st.text(max_size=3), max_size=12).map("".join))
def test_any_text_is_redacted_once_and_for_all(text):
    safe = redact(text)
    assert redact(safe) == safe
    assert TOKEN not in redact(f"{text} {TOKEN} {text}")
    assert safe == text or may_hold_secret(json.dumps(text, ensure_ascii=False))
