"""Undoes, in a list of tokens, the choices that formatters make: commas, semicolons, brackets and imports' order."""

from collections.abc import Iterator

from stillgreen.content.languages import Language
from stillgreen.content.tokens import CLOSERS, OPENERS, is_operand

#: A bracket after one of these words belongs to no call.
_KEYWORDS = frozenset("and as assert case else for if in is let match mut not or return while yield".split())


def without_formatting(tokens: list[str], language: Language) -> list[str]:
    """Return tokens that are the same for any two ways in which a formatter may write the same code."""
    if language.trailing_commas:
        tokens = _without(tokens, _trailing_commas(tokens, language))
    if language.breaks == "javascript":
        tokens = _without(tokens, _optional_semicolons(tokens))
    if language.spaces == "none":
        tokens = _without(tokens, _needless_brackets(tokens, language))
    if language.imports or language.breaks in ("go", "javascript"):
        tokens = _with_sorted_names(tokens, language)
    if language.imports:
        tokens = _with_sorted_imports(tokens, language.imports)
    return tokens


def _without(tokens: list[str], positions: Iterator[int]) -> list[str]:
    dropped = set(positions)
    return [token for position, token in enumerate(tokens) if position not in dropped]


def _at(tokens: list[str], position: int) -> str:
    return tokens[position] if 0 <= position < len(tokens) else ""


def _groups(tokens: list[str]) -> Iterator[tuple[int, int, int]]:
    """Yield each pair of brackets, the inner ones earlier: where it opens and closes, and how many commas it has."""
    opened: list[int] = []
    commas: list[int] = []
    for position, token in enumerate(tokens):
        if token in OPENERS:
            opened.append(position)
            commas.append(0)
        elif token == "," and opened:
            commas[-1] += 1
        elif token in CLOSERS and opened:
            yield opened.pop(), position, commas.pop()


def _trailing_commas(tokens: list[str], language: Language) -> Iterator[int]:
    for start, end, commas in _groups(tokens):
        if tokens[end - 1] != "," or tokens[end - 2] in (",", *OPENERS):
            continue
        ahead = _at(tokens, start - 1)
        follows_operand = (is_operand(ahead) and ahead not in _KEYWORDS) or ahead in (")", "]", "!")
        is_grouping = tokens[start] == "(" and not follows_operand
        is_index = tokens[start] == "[" and follows_operand and ahead != "!"
        makes_tuple = language.tuples and commas == 1 and (is_grouping or is_index)
        if not makes_tuple:
            yield end - 1


def _optional_semicolons(tokens: list[str]) -> Iterator[int]:
    """Yield those at the end of a block, and those after a block that no `else` follows."""
    for position, token in enumerate(tokens):
        if token != ";":
            continue
        following = _at(tokens, position + 1)
        is_after_block = _at(tokens, position - 1) == "}" and following.isidentifier() and following != "else"
        if following in ("}", "") or is_after_block:
            yield position


def _needless_brackets(tokens: list[str], language: Language) -> Iterator[int]:
    """Yield those around a whole value or condition, and around an arrow function's only parameter."""
    is_javascript = language.breaks == "javascript"
    has_bare_conditions = language.breaks == "go" or language.imports == "use"
    for start, end, commas in _groups(tokens):
        if tokens[start] != "(" or commas or end == start + 1:
            continue
        ahead = _at(tokens, start - 1)
        behind = _at(tokens, end + 1)
        is_value = ahead in ("return", "=") and behind in (";", "}", "")
        is_condition = has_bare_conditions and ahead in ("if", "for", "while") and behind == "{"
        is_parameter = is_javascript and behind == "=>" and end == start + 2
        if is_value or is_parameter or (is_condition and "{" not in tokens[start:end]):
            yield start
            yield end


def _with_sorted_names(tokens: list[str], language: Language) -> list[str]:
    """Sort what one import lists in brackets: Go's packages, or the names taken from a module."""
    tokens = list(tokens)
    separator = ";" if language.breaks == "go" else ","
    for start, end, _ in list(_groups(tokens)):
        ahead = _at(tokens, start - 1)
        if language.breaks == "go":
            is_list = ahead == "import"
        else:
            is_list = tokens[start] == "{" and (ahead == "::" or _at(tokens, end + 1) == "from")
        if is_list:
            items = "\0".join(filter(None, tokens[start + 1 : end])).split(f"\0{separator}\0")
            names = sorted(item.removesuffix(f"\0{separator}") for item in items)
            # The list becomes one token, and the positions of all the others stay.
            tokens[start : end + 1] = [f"<{separator.join(names)}>", *[""] * (end - start)]
    return [token for token in tokens if token]


def _with_sorted_imports(tokens: list[str], keyword: str) -> list[str]:
    """Sort each run of import statements. One that has an attribute or a modifier before it stays where it is."""
    kept: list[str] = []
    run: list[str] = []
    position = 0
    while position < len(tokens):
        begins_import = tokens[position] == keyword and _at(tokens, position - 1) in ("", ";", "{", "}")
        if begins_import and ";" in tokens[position:]:
            end = tokens.index(";", position) + 1
            run.append(" ".join(tokens[position:end]))
            position = end
        else:
            kept += [*sorted(run), tokens[position]]
            run = []
            position += 1
    return kept + sorted(run)
