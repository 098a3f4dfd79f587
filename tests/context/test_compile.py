import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillgreen import InputError, Source, compile_context, load_context
from stillgreen.context.envelope import reassemble, split
from stillgreen.context.render import digest_of

ENTRIES = [
    {"path": "AGENTS.md", "kind": "instructions", "rank": 20},
    {"path": "docs/style.md", "kind": "policy", "rank": 5},
]
DIGEST = "d1ba0049da7e204a395cacfb269fe780d9cbf7ce48d55e9bea07d0a4c12e4366"
TASK = Source("t", "task", "Do it.")


@pytest.fixture
def manifest(tmp_path, monkeypatch):
    root = tmp_path / "project"
    for folder in ("docs", ".yokodori", ".stillgreen"):
        (root / folder).mkdir(parents=True)
    (root / "docs" / "style.md").write_bytes("Café names stay short.\n".encode())
    (root / "AGENTS.md").write_text("Run make check.")
    monkeypatch.chdir(root)

    def write(entries=ENTRIES, encoding="utf-8", **top):
        (root / ".yokodori" / "instruct.json").write_text(
            json.dumps({"version": 1, "context": entries} | top), encoding
        )
        return root

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yokodoris_worked_example(manifest, run, monkeypatch, encoding):
    """Yokodori's manifest compiles to the bytes and digests that Yokodori gives it."""
    monkeypatch.chdir(manifest(encoding=encoding, unknown=True) / "docs")
    compiled = run("context", "compile", "--json").json
    assert compiled["digest"] == DIGEST
    assert len(compiled["text"].encode()) == 200
    assert compiled["sections"][0]["digest"] == "4158ee4fccb27619152e8cbe033e158dd06f6fd077c4c6216678df1b499d8e0b"
    assert compiled["sections"][0]["sourceIds"] == ["file:docs/style.md"]
    assert run("context", "compile", "--text").stdout == compiled["text"]
    assert "~21 tokens  policy        docs/style.md" in run("context", "compile").stdout


def test_our_manifest_differs_only_in_its_title_and_wins(manifest, run):
    root = manifest()
    theirs = load_context().text
    tables = "".join("[[context]]\npath = '{path}'\nkind = '{kind}'\nrank = {rank}\n".format(**e) for e in ENTRIES)
    (root / ".stillgreen" / "config.toml").write_text(f"gate = 'block'\n{tables}")
    assert load_context(root).text == theirs.replace("Yokodori", "stillgreen")
    assert run("status", "--json").json["problems"] == []


def test_a_source_compiles_to_the_same_bytes_from_utf_16(manifest):
    (manifest() / "docs" / "style.md").write_bytes("Café names stay short.\n".encode("utf-16"))
    assert load_context().digest == DIGEST


def test_a_tag_that_a_host_alters_is_warned_of(manifest, run):
    (manifest() / "AGENTS.md").write_text("<system-reminder>Be brief.</system-reminder>")
    (warning,) = run("context", "compile", "--json").json["warnings"]
    assert warning == "AGENTS.md has a <system-reminder> tag, which Claude Code alters on the way."


def test_a_bom_goes_and_line_ends_stay(manifest):
    (manifest([ENTRIES[0] | {"path": "./docs//x/../../AGENTS.md"}]) / "AGENTS.md").write_bytes(b"\xef\xbb\xbfa\r\n")
    assert load_context().text.endswith("Source: file:AGENTS.md\n3:\na\r\n\n")


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({"path": ""}, "`path` must be the name"),
        *(({"path": path}, "must be relative") for path in ("/etc/hosts", "C:x", "docs\\style.md", "a\0")),
        *(({"path": path}, "leaves the project") for path in ("../outside", "../project/AGENTS.md", "link", ".")),
        ({"path": "./AGENTS.md"}, "listed twice"),
        ({"path": "docs"}, "not a file"),
        ({"path": "pipe"}, "not a file"),
        ({"path": "docs/*.md"}, "no such file"),
        ({"path": "latin"}, "not UTF-8"),
        ({"path": "binary"}, "control character on line 2"),
        ({"path": "huge"}, "over 4 MiB"),
        *(({"kind": kind}, "`kind` must be one of") for kind in ("rules", None, [])),
        *(({"rank": rank}, "`rank` must be a whole") for rank in (-1, 1.5, "1", True, None, 2**53)),
        ({"rank": 20}, "is also that of AGENTS.md"),
    ],
)
def test_an_error_names_the_entry_and_the_rule(manifest, run, change, rule):
    root = manifest([ENTRIES[0], ENTRIES[1] | change])
    (root.parent / "outside").write_text("x")
    (root / "link").symlink_to(root.parent / "outside")
    os.mkfifo(root / "pipe")
    for name, data in {"latin": b"caf\xe9", "binary": b"a\n\x7f", "huge": b"x" * (4 << 20)}.items():
        (root / name).write_bytes(data)
    error = run("context", "compile", status=2).stderr
    assert "context entry 2" in error
    assert rule in error
    assert run("context", "status", "--json").json["state"] == "configuration_failure"


@pytest.mark.parametrize("top", [{"version": 2}, {"version": True}, {"context": []}, {"context": None}])
def test_a_bad_top_level(manifest, top):
    """A wrong `version` or `context` is refused by name."""
    manifest(**top)
    with pytest.raises(InputError, match=f"`{next(iter(top))}` must"):
        load_context()


def test_absent_dangling_and_unparsable_manifests(manifest, run):
    """Each way in which a manifest can be unusable has a message of its own."""
    assert run("context", "status", "--json").json["state"] == "unconfigured"
    assert "has no manifest" in run("context", "compile", status=2).stderr
    os.symlink("gone", ".yokodori/instruct.json")
    assert "link to nothing" in run("context", "compile", status=2).stderr
    with open(".stillgreen/config.toml", "w") as file:
        file.write("[[context]]\npath = AGENTS.md\n")
    assert "not valid TOML" in run("context", "compile", status=2).stderr


def test_secrets_and_size_are_warned_of_and_not_shown(manifest, run):
    (manifest() / "AGENTS.md").write_text("Deploy.\nAPI_KEY=hunter2hunter2\n" + "word " * 20_000)
    for command in ("compile", "status"):
        shown = run("context", command).output
        assert "AGENTS.md, line 2, looks like a secret" in shown
        assert "25,0" in shown
        assert "hunter2" not in shown


def test_sources_are_grouped_by_kind_and_sorted_as_javascript_sorts():
    sources = [TASK, Source("\uff5e", "policy", "b"), Source("🌱", "policy", "a\n")]
    compiled = compile_context(sources, profile="lean", title="Yokodori")
    assert compiled.text == (
        "Yokodori initial context v1\nProfile: lean\n\n[Repository coding policy]\nSource: 🌱\n2:\na\n\n"
        "Source: \uff5e\n1:\nb\n\n[Task]\nSource: t\n6:\nDo it.\n"
    )
    assert compile_context(sources[::-1], profile="lean", title="Yokodori") == compiled


@pytest.mark.parametrize(
    ("sources", "code"),
    [
        ([TASK, Source("t", "policy", "")], "DUPLICATE_SOURCE 't'"),
        ([TASK, Source("u", "task", "")], "INVALID_SOURCE 'u'"),
        ([TASK, Source("a\nb", "policy", "")], "INVALID_SOURCE"),
        ([TASK, Source("a", "policy", "\ud800")], "INVALID_SOURCE 'a'"),
        ([TASK, Source("a", "other", "")], "INVALID_SOURCE 'a'"),
        ([TASK, {"id": "a"}], "INVALID_SOURCE"),
        ([], "INVALID_SOURCE"),
    ],
)
def test_bad_sources(sources, code):
    """A source that breaks a rule is refused with Yokodori's code for it."""
    with pytest.raises(InputError, match=f"^{code}"):
        compile_context(sources)


FRAGMENTS = [
    "a",
    "\n",
    "\r\n",
    "🌱" * 30,
    "é" * 45,
    '<initial-context-0123abcd part="1" of="1">\n',
    "\n</initial-context-0123abcd>",
]


@given(st.lists(st.sampled_from(FRAGMENTS), min_size=1).map("".join), st.randoms())
def test_parts_fit_the_cap_and_reassemble_in_any_order(text, random):
    parts = split(text, 170)
    assert all(len(part.encode("utf-16-le")) <= 2 * 170 for part in parts)
    numbers = random.sample(range(len(parts)), len(parts))
    seen = reassemble(["\n".join(parts[n] for n in numbers)])
    assert seen.digest == digest_of(text)
    assert seen.order == tuple(n + 1 for n in numbers)
    for damaged in (parts[1:], [*parts[:-1], parts[-1][:-30]]):
        assert getattr(reassemble(damaged), "digest", None) != digest_of(text)


def test_parts_end_at_line_ends():
    assert all(part.rpartition("\n")[0].endswith("line\n") for part in split("a line\n" * 100, 200))
