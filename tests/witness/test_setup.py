"""`init`, `uninstall` and `doctor`, as far as the witness goes."""

import tomllib

import pytest

OWN = '# mine\nmodel = "m"\n\n[shell_environment_policy]\ninherit = "core"\nset = { GREETING = "hello" }\n'


@pytest.fixture
def config(project):
    (project / ".codex").mkdir()
    return project / ".codex" / "config.toml"


@pytest.fixture
def finding(run):
    """A function that returns the level and the text of what `doctor` says of the witness."""

    def about_the_witness():
        result = run("doctor", "--json", status=None)
        (found,) = [each for each in result.json["findings"] if "witness" in each["text"].replace("/witness", "")]
        return found["level"], found["text"]

    return about_the_witness


def variables(config):
    return tomllib.loads(config.read_text()).get("shell_environment_policy", {}).get("set", {})


@pytest.mark.parametrize("host", ["claude-code", "codex", "pi"])
def test_doctor_proves_it(project, run, finding, host):
    run("init", "--host", host)
    level, text = finding()
    assert level == "ok"
    assert "behind a pipe, in bash" in text


@pytest.mark.parametrize("options", [[], ["--mcp"]])
def test_the_users_settings_are_kept_and_given_back(config, run, options):
    config.write_text(OWN)
    run("init", "--host", "codex", *options)
    assert set(variables(config)) == {"GREETING", "BASH_ENV", "SHLVL"}
    run("uninstall")
    assert config.read_text() == OWN


def test_the_server_comes_and_goes_without_it(config, run):
    run("init", "--host", "codex", "--mcp")
    run("disconnect", "codex")
    assert "BASH_ENV" in variables(config)
    run("uninstall")
    assert not config.exists()


def test_it_is_taken_out_of_a_file_that_was_edited_since(config, run):
    run("connect", "codex")
    run("init", "--host", "codex")
    config.write_text('model = "m"\n' + config.read_text())
    run("uninstall")
    assert tomllib.loads(config.read_text()) == {"model": "m"}


@pytest.mark.parametrize("whose", ["project", "user"])
def test_a_bash_env_in_the_users_settings_is_left_alone(config, home, run, finding, whose):
    file = config if whose == "project" else home / ".codex" / "config.toml"
    file.parent.mkdir(exist_ok=True)
    file.write_text('[shell_environment_policy.set]\nBASH_ENV = "mine.sh"\n')
    run("init", "--host", "codex")
    assert variables(file) == {"BASH_ENV": "mine.sh"}
    assert config.exists() == (whose == "project")
    assert "a BASH_ENV of your own" in finding()[1]


def test_the_setting_takes_it_out(config, configure, run, finding):
    run("init", "--host", "codex")
    configure("witness = false\n")
    assert finding()[1].startswith("The witness is off")
    run("init", "--host", "codex")
    assert variables(config) == {}


def test_doctor_tells_an_older_set_up_how_to_get_it(config, run, finding):
    run("init", "--host", "codex")
    config.unlink()
    level, text = finding()
    assert level == "note"
    assert "run `stillgreen init --host codex`" in text


def test_doctor_tells_of_an_older_extension(project, run, finding):
    run("init", "--host", "pi")
    extension = project / ".pi" / "extensions" / "stillgreen.ts"
    extension.write_text(extension.read_text().replace("replaceBashEnv", "older"))
    assert "run `stillgreen init --host pi`" in finding()[1]
