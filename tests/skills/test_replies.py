"""What is asked of each kind of endpoint, and what is made of its answer. The servers are scripted."""

import asyncio
import json
import threading
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from support.counting import DONE, SKILL, act

from stillgreen import (
    AnthropicModel,
    ModelError,
    ModelRefused,
    OpenAIModel,
    ReplyCutOff,
    ReplyFiltered,
    SkillRuntime,
    SQLiteStore,
    ValidationError,
)

TEXT = json.dumps(DONE)
OTHER = json.dumps(act("erase"))


@pytest.fixture
def store():
    with SQLiteStore() as opened:
        opened.create("run", SKILL, "me")
        yield opened


def step(store, model, *tools):
    return asyncio.run(SkillRuntime(store, model, tools).step("run", "me"))


def openai_answer(reason, usage=None, **message):
    usage = usage or {"prompt_tokens": 100, "completion_tokens": 7}
    return 200, json.dumps({"choices": [{"finish_reason": reason, "message": message}], "usage": usage})


def anthropic_answer(reason, text):
    content = [{"type": "text", "text": text}]
    usage = {"input_tokens": 100, "output_tokens": 7}
    return 200, json.dumps({"stop_reason": reason, "content": content, "usage": usage})


@pytest.mark.parametrize(
    "reply",
    [
        f"Here is my decision: {TEXT} I hope that helps.",
        f"<think>Perhaps {OTHER}? No.</think>\n{TEXT}",
        f"Perhaps {OTHER}? No.</think>```json\n{TEXT}\n```",
        f'The state is {{"n": 3}}, a set like {{a, b}}, so:\n```\n{TEXT}\n```',
        f"{TEXT}\nOnce more: {TEXT}",
    ],
)
def test_a_decision_is_found_among_thinking_and_sentences(store, reply):
    assert step(store, lambda _: reply)["status"] == "completed"


def test_a_decision_may_mention_thinking(store):
    reply = json.dumps(DONE | {"done": False, "ask": "What is </think>?"})
    assert step(store, lambda _: reply)["reason"] == "What is </think>?"


@pytest.mark.parametrize(
    ("reply", "feedback"),
    [
        (f"Either {TEXT} or {OTHER}", "the reply has 2"),
        (f"<think>Perhaps {TEXT}", "thinking never ends"),
        (f"<think>Perhaps {TEXT}</think>", "not valid JSON"),
        (f'{{"patch": [{{"op": "set", "path": "/notes", "value": {TEXT}', "not valid JSON"),
        (f"[{TEXT}]", "must be an object"),
    ],
)
def test_no_decision_is_guessed_at(store, reply, feedback):
    with pytest.raises(ValidationError, match=feedback):
        step(store, lambda _: reply)


@pytest.mark.parametrize(
    ("adapter", "answer", "error", "words"),
    [
        (OpenAIModel, openai_answer("stop", content=None, refusal="I will not."), ModelRefused, "refused: I will not"),
        (OpenAIModel, openai_answer("length", content=TEXT[:9]), ReplyCutOff, "--max-reply-tokens"),
        (OpenAIModel, openai_answer("content_filter", content=TEXT), ReplyFiltered, "content filter"),
        (AnthropicModel, anthropic_answer("refusal", "I will not."), ModelRefused, "refused: I will not"),
        (AnthropicModel, anthropic_answer("max_tokens", TEXT[:9]), ReplyCutOff, "--max-reply-tokens"),
        (AnthropicModel, anthropic_answer("model_context_window_exceeded", ""), ReplyCutOff, "context window"),
    ],
)
def test_a_stopped_reply_costs_one_request_and_has_its_own_error(endpoint, store, adapter, answer, error, words):
    endpoint.replies = [answer, DONE]
    with adapter(endpoint.url, "m") as model:
        with pytest.raises(error, match=words):
            step(store, model)
        assert len(endpoint.requests) == 1
        assert store.get("run")["revision"] == 0
        assert store.events("run")[-1]["payload"]["usage"]["input"] == 100
        assert step(store, model)["status"] == "completed"


def test_a_filtered_request_is_not_sent_again(endpoint, store):
    endpoint.replies = [(400, '{"error": {"code": "content_filter"}}')]
    with OpenAIModel(endpoint.url, "m") as model, pytest.raises(ReplyFiltered):
        step(store, model)
    assert len(endpoint.requests) == 1


def test_openais_cache_writes_are_recorded(endpoint):
    details = {"cached_tokens": 60, "cache_write_tokens": 30}
    endpoint.replies = [openai_answer("stop", {"prompt_tokens": 100, "prompt_tokens_details": details}, content=TEXT)]
    with OpenAIModel(endpoint.url, "m") as model:
        usage = model({}).usage
    assert (usage.input, usage.cache_read, usage.cache_write) == (10, 60, 30)


@pytest.mark.parametrize(
    ("status", "headers", "pause"),
    [
        (429, {"retry-after": "9.5"}, 9.5),
        (429, {"retry-after": "45"}, 45),
        (429, {"retry-after-ms": "250", "retry-after": "1"}, 0.25),
        (429, {"retry-after-ms": "nan", "retry-after": "2"}, 2),
        (503, {"retry-after": formatdate(0, usegmt=True)}, 0),
        (400, {"x-should-retry": "true", "retry-after": "3"}, 3),
    ],
)
def test_the_retry_headers_set_the_pause(endpoint, monkeypatch, status, headers, pause):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    endpoint.replies = [(status, "", headers), DONE]
    with OpenAIModel(endpoint.url, "m") as model:
        model({})
    assert sum(pauses) == pause
    assert len(endpoint.requests) == 2


@pytest.mark.parametrize(
    ("headers", "words"), [({"x-should-retry": "false"}, "503"), ({"retry-after": "9000"}, "would pass the time-out")]
)
def test_a_server_can_rule_a_retry_out(endpoint, headers, words):
    endpoint.replies = [(503, "", headers)]
    with OpenAIModel(endpoint.url, "m") as model, pytest.raises(ModelError, match=words):
        model({})
    assert len(endpoint.requests) == 1


def test_a_time_out_is_named_and_not_retried(endpoint):
    released = threading.Event()
    endpoint.handle_error = lambda *_: None  # its answer finds the client gone
    endpoint.replies = [lambda _: released.wait() and DONE]
    with OpenAIModel(endpoint.url, "m", timeout=0.2) as model, pytest.raises(ModelError, match=r"time-out of 0\.2 s"):
        model({})
    released.set()
    assert len(endpoint.requests) <= 1


def asked_formats(endpoint):
    formats = [each.get("response_format") or each.get("output_config", {}).get("format") for each in endpoint.requests]
    return [each and each["type"] for each in formats]


@pytest.mark.parametrize(
    ("adapter", "refusals", "formats"),
    [
        (OpenAIModel, ["json_schema is not supported"], ["json_schema", "json_object"]),
        (OpenAIModel, ["Unknown field response_format"], ["json_schema", None]),
        (OpenAIModel, ["Bad schema", "Bad response_format"], ["json_schema", "json_object", None]),
        (AnthropicModel, ["Schema is too complex for compilation."], ["json_schema", None]),
    ],
)
def test_a_refused_format_is_given_up_once_and_visibly(endpoint, run, adapter, refusals, formats):
    endpoint.replies = [*((400, words) for words in refusals), act("wait"), DONE]
    api = "openai" if adapter is OpenAIModel else "anthropic"
    warnings = run("skill", "demo", "--api", api, *endpoint.options).stderr.splitlines()
    assert asked_formats(endpoint) == [*formats, formats[-1]]
    assert len(warnings) == len(refusals)
    assert warnings[0].startswith("Warning: ")
    assert refusals[0] in warnings[0]


def test_another_bad_request_changes_no_format(endpoint, store):
    endpoint.replies = [(400, "No such model")]
    with OpenAIModel(endpoint.url, "m") as model, pytest.raises(ModelError, match="No such model"):
        step(store, model)
    assert asked_formats(endpoint) == ["json_schema"]


def test_a_schema_that_cannot_be_strict_is_said_once(endpoint, store, caplog):
    """The notes of this skill may hold anything."""
    endpoint.replies = [{"bad": 1}, DONE]
    with AnthropicModel(endpoint.url, "m") as model:
        step(store, model)
    assert asked_formats(endpoint) == [None, None]
    assert len(caplog.messages) == 1


def test_a_strict_reply_can_leave_an_argument_out(endpoint, store):
    def greet(name: str = "you") -> str:
        return f"Hello, {name}."

    endpoint.replies = [act("greet") | {"facts": [], "ask": None, "give_up": None}]
    endpoint.replies[0]["action"]["arguments"]["name"] = "(omitted)"
    with OpenAIModel(endpoint.url, "m", reply_format="strict") as model:
        assert step(store, model, greet)["observation"] == "Hello, you."


def test_the_command_line_sets_the_request(endpoint, run):
    endpoint.replies = [DONE]
    settings = ("--max-reply-tokens", 99, "--temperature", 0, "--timeout", 5, "--field", "user=me")
    run("skill", "demo", *endpoint.options, *settings, "--field", "seed=1", "--reply-format", "strict")
    run(
        "skill",
        "demo",
        *endpoint.options,
        *settings,
        "--field",
        'output_config={"effort": "low"}',
        "--api",
        "anthropic",
    )
    for request in endpoint.requests:
        assert (request["max_tokens"], request["temperature"], request["user"]) == (99, 0, "me")
    to_openai, to_anthropic = endpoint.requests
    assert to_openai["seed"] == 1
    assert to_openai["response_format"]["json_schema"]["strict"] is True
    assert to_anthropic["output_config"].keys() == {"format", "effort"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--field", "seed"), "KEY=JSON"),
        (("--field", "a={"), "not valid JSON"),
        (("--field", "stream=true"), "read whole"),
        (("--timeout", "0"), "above 0"),
        (("--timeout", "nan"), "above 0"),
        (("--temperature", "nan"), "not finite"),
    ],
)
def test_bad_settings_are_named(endpoint, run, options, words):
    assert words in run("skill", "demo", *endpoint.options, *options, status=2).stderr


def test_json_says_why_a_reply_stopped(endpoint, run):
    endpoint.replies = [openai_answer("length", content="")]
    error = json.loads(run("skill", "demo", *endpoint.options, "--json", status=2).stderr)
    assert (error["error"], error["stopped"]) == ("model_error", "cut_off")


def test_the_docs_example_cannot_finish_without_its_tool():
    docs = (Path(__file__).parents[2] / "docs" / "skills.md").read_text()
    example = docs.partition("```python\n")[2].partition("```")[0]
    invented = DONE | {"patch": [{"op": "set", "path": "/tracking", "value": "T-123456"}]}
    lying = example.replace("with SQLiteStore", f"model = lambda _: {invented!r}\nwith SQLiteStore")
    exec(example, {"__name__": __name__})
    with pytest.raises(ValidationError, match="completion check"):
        exec(lying, {"__name__": __name__})
