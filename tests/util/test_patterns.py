"""A lazy pattern acts as a compiled one."""

import re

import pytest

from stillgreen.util.patterns import lazy_pattern


def test_it_matches_as_the_compiled_pattern_does():
    pattern = lazy_pattern("a+", re.IGNORECASE)
    assert pattern.findall("aA b a") == ["aA", "a"]
    assert pattern.sub("-", "bAb") == "b-b"


def test_it_is_not_compiled_until_it_is_used():
    pattern = lazy_pattern("(")
    assert pattern.pattern == "("
    with pytest.raises(re.error):
        pattern.search("")
