import pytest

import stillgreen
from stillgreen.config import Config
from stillgreen.util.globs import matches

GOOD = "[checks]\ntest = ['^vérifier']\n"


@pytest.fixture
def project(tmp_path, home):
    (home / "stillgreen").mkdir()
    (home / "stillgreen" / "config.toml").write_text("checks.lint = ['^tidy']\nlimits.working_set = 4")
    (tmp_path / ".stillgreen").mkdir()
    return tmp_path / ".stillgreen" / "config.toml"


def load():
    config = Config()
    return config.settings(), config.warnings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_project_adds_to_the_user(project, encoding):
    project.write_text(GOOD + "[limits]\nworking_set = 8", encoding, newline="\r\n")
    settings, warnings = load()
    assert settings.checks.test == ("^vérifier",)
    assert settings.checks.lint == ("^tidy",)
    assert settings.limits.working_set == 8
    assert warnings == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("checks = [", "not valid TOML"),
        ("checks.test = ['(']", "`checks.test`"),
        ("checks.test = ['.*']", "matches every command"),
        ("limits.working_set = 0", "`limits.working_set`: Expected `int` >= 1"),
        ("api_key = 'abc'", "looks like a credential"),
    ],
)
def test_a_bad_file_is_dropped_alone(project, text, message):
    project.write_text(text)
    settings, (warning,) = load()
    assert str(project) in warning
    assert message in warning
    assert settings.limits.working_set == 4


def test_a_file_in_a_legacy_encoding_is_dropped_and_not_guessed_at(project):
    project.write_text(GOOD, "cp1252")
    settings, (warning,) = load()
    assert "Save it as UTF-8" in warning
    assert not settings.checks.test


def test_an_unknown_key_names_the_nearest(project):
    project.write_text(GOOD + "typechek = ['x']")
    settings, (warning,) = load()
    assert "The nearest is `checks.typecheck`" in warning
    assert settings.checks.test


def test_reflex_states_file(tmp_path):
    """A named file may use ReflexState's names for the settings."""
    path = tmp_path / "reflex-state.json"
    path.write_text('{"verificationCommands": {"test": ["^verify"]}, "limits": {"maxWorkingSetEvents": 3}, "jev": {}}')
    settings = Config(str(path)).settings()
    assert settings.checks.test == ("^verify",)
    assert settings.limits.working_set == 3


def test_a_named_file_must_be_valid(run):
    assert "missing.toml cannot be read" in run("judge", "ls", "--config", "missing.toml", status=2).stderr


def test_reflex_states_places_and_variables(tmp_path, home, monkeypatch):
    """ReflexState's own files and variables are honoured, but a project's file cannot turn the advisor on."""
    (home / ".pi" / "agent").mkdir(parents=True)
    (home / ".pi" / "agent" / "reflex-state.json").write_text(
        '{"limits": {"maxPromptChars": 50, "maxStateBlockChars": 900}}'
    )
    (tmp_path / ".pi").mkdir()
    (tmp_path / ".pi" / "reflex-state.json").write_text('{"limits": {"maxPromptChars": 70}, "jev": {"enabled": true}}')
    monkeypatch.setenv("REFLEX_STATE_PROJECTION", "1")
    settings = Config().settings(str(tmp_path))
    assert settings.limits.prompt_chars == 70
    assert settings.limits.brief_chars == 900
    assert settings.projection.enabled is True
    assert (settings.jev.enabled) is False


def test_a_runaway_pattern_is_refused(tmp_path):
    (tmp_path / "c.toml").write_text("checks.test = ['(a|aa)+$']")
    with pytest.raises(stillgreen.InputError, match="without end"):
        stillgreen.judge("a" * 60 + "!b", config=tmp_path / "c.toml")


def test_a_pattern_or_glob_that_runs_away_later_hangs_nothing(tmp_path):
    (tmp_path / "c.toml").write_text(r"checks.test = ['verify\.sh', '^[b-d]([b-d]|[b-d]{2})+$', '(?x)(c|c) *b']")
    assert not stillgreen.judge("c" * 90 + "!", config=tmp_path / "c.toml").checks
    assert stillgreen.judge("verify.sh", config=tmp_path / "c.toml").checks
    assert not matches("a" * 200, ("*a" * 30 + "b", "**a" * 30 + "b"))
