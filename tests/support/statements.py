"""Reads a message for its statements, as the enricher and the reducer do between them."""

from stillgreen.core.claims.find import find_statements
from stillgreen.core.settings import Settings
from stillgreen.enrich.claims import quoted_checks


def statements(message):
    commands = quoted_checks(message, "/project", Settings().checks)
    return [statement for _, statement in find_statements(message, commands)]


def kinds(message):
    return [statement.kind for statement in statements(message)]
