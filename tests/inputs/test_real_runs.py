"""On generated workspaces, with the real tools: no check is current when running it again would fail."""

import os
import shutil
from random import Random

import pytest
from support.generated_workspaces import LANGUAGES, NAMES, random_packages
from support.hooked import Agent, shell
from support.needs import need
from support.workspaces import make_checkout, write

pytestmark = pytest.mark.toolchains

SEEDS = range(int(os.environ.get("STILLGREEN_TEST_SEEDS", "2")))
# Each test has an empty home, and rustup keeps its compilers in the real one.
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))


@pytest.fixture(autouse=True)
def offline_tools(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    monkeypatch.setenv("GOCACHE", os.environ.get("GOCACHE", str(tmp_path_factory.getbasetemp() / "go-cache")))
    monkeypatch.setenv("GOPROXY", "off")
    monkeypatch.setenv("npm_config_update_notifier", "false")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", LANGUAGES)
def test_no_check_is_current_when_running_it_again_would_fail(tmp_path, monkeypatch, run, kind, seed):
    language = LANGUAGES[kind]
    need(shutil.which(language.program), f"{language.program} is not installed; run .ci/install-servers")
    random = Random(f"{kind} {seed}")
    root = tmp_path.resolve() / "zoo"
    make_checkout(root, language.root())
    monkeypatch.chdir(root)
    agent = Agent()
    agent.start("startup")
    commands = {name: random.choice(language.commands(name)) for name in NAMES}

    def green():
        checks = run("status", "--json").json["checks"]
        passed = [each for each in checks if (each["verdict"], each["freshness"]) == ("passed", "current")]
        return [name for name in NAMES if any(name in each["command"] + each["directory"] for each in passed)]

    spared = 0
    for _ in range(2):  # the second time, the graph that was kept must take in the new imports
        files = random_packages(language, random)
        write(root, files)
        for command in commands.values():
            agent.run(command)
        assert green() == list(NAMES)
        for name in NAMES:
            file = random.choice([language.code(name), f"libs/{name}/data.json"])
            write(root, {file: files[file].replace("sound", "broken", 1)})
            for other in green():
                again = shell(commands[other])
                assert again.returncode == 0, f"`{commands[other]}` is current after {file} broke:\n{again.stdout}"
                spared += 1
            assert shell(commands[name]).returncode != 0, "the change must break something"
            write(root, {file: files[file]})
    assert spared, "a graph that left nothing out would prove nothing"
