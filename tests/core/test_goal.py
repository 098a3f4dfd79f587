"""The goal is the request that the work serves."""

import pytest

from stillgreen import audit
from stillgreen.core.prompts import goal_among

GOAL = "Fix the rounding of tax in the cart"
LOG = 'Traceback (most recent call last):\n  File "cart.py", line 3\nValueError: no\nUpdate the snapshot with -u'
KEEP_IT = [
    "commit",
    "push it",
    "Great, thanks. Commit this and open a draft PR",
    "can you create a branch, commit and open a PR?",
    "commit with the message 'round half up'",
    "make a pr in the relevant repo",
    "address pr feedback and failing pr checks",
    "run the tests",
    "fix lint",
    "/review",
    "/commit all of it",
    "let's fix 3 too",
    "by the way, what does conftest.py do?",
    "what is the difference between the two rounding modes?",
    "I'm going to lunch, back in an hour or so",
    "nice, that was quick",
    "mise run lint is still failing for me",
    LOG,
    f"I get this:\n\n```\n{LOG}\n```",
    "FAILED test_cart.py::test_tax - assert 600 == 4\n1 failed, 3 passed in 0.1s",
    "コミットして",
]
REPLACE_IT = [
    "Now add a discount code to the checkout",
    "can you rename Cart to Basket?",
    "Paginate the list of orders",
    "commit, then write docs for the tax module",
    f"Fix this crash in the importer:\n{LOG}",
    f"{LOG}\n\nplease make the importer skip such rows",
    "/implement docs/plan.md",
    "ログイン画面のバグを直してください",
]


def goal_of(session):
    return audit(session.save()).sessions[0].goal.text


@pytest.mark.parametrize("prompt", KEEP_IT)
def test_a_routine_step_or_a_remark_keeps_the_goal_even_if_edits_follow(session, prompt):
    session.prompt(GOAL).edit("cart.py").say("Done.")
    session.prompt(prompt).edit("cart.py").say("Done.")
    assert goal_of(session) == GOAL


@pytest.mark.parametrize("prompt", REPLACE_IT)
def test_a_new_request_is_the_goal_at_once(prompt):
    assert goal_among([GOAL, prompt, "commit"]) == prompt


def test_a_new_topic_is_the_goal_only_once_it_leads_to_an_edit(session):
    report = "The login page crashes when a password is empty"
    session.prompt(GOAL).edit("cart.py").say("Done.").prompt(report).say("So it does.")
    assert goal_of(session) == GOAL
    session.prompt(report).edit("login.py")
    assert goal_of(session) == report


def test_a_question_that_leads_to_work_takes_over_from_another_question(session):
    question = "why do we export the same names twice?"
    session.prompt("what does this project do, in short?").say("It sells things.")
    session.prompt(question).say("For no reason.").prompt("Do it.").edit("api.py")
    assert goal_of(session) == question


def test_a_greeting_gives_way_to_any_subject():
    question = "where are the prices of things kept?"
    assert goal_among(["hi"]) == "hi"
    assert goal_among(["hi", question]) == question
    assert goal_among([]) == ""


def test_the_brief_keeps_the_goal_and_shows_the_later_request(agent):
    agent.prompt(GOAL)
    agent.prompt("push it")
    brief = agent.start("compact")
    assert f"Goal: {GOAL}\nLater request: push it" in brief
