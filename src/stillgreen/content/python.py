"""Reads a whole Python file with Python's own parser."""

import ast
import io
import sys
import tokenize
import warnings

from stillgreen.content.directives import Directive
from stillgreen.content.lexing import Piece

_Documented = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
#: Any other decorator may read the docstring, as those of command lines and web frameworks do.
_PLAIN_DECORATORS = frozenset(
    """
    abstractmethod asynccontextmanager cache cached_property classmethod contextmanager dataclass final fixture
    lru_cache overload override parametrize property setter staticmethod
    """.split()
)
#: The docstring of a class with such a base goes into its schema.
_MODEL_BASES = ("BaseModel", "BaseSettings", "Schema", "Signature")


def read_python(text: str) -> tuple[str, list[Piece], list[Directive]] | None:
    """Return a file's syntax tree as text, its pieces and its doctests; or None if it cannot be parsed.

    Docstrings that no code seems to read are left out of the tree, and are comments among the pieces.
    """
    try:
        with warnings.catch_warnings(action="ignore"):  # such as for an unknown escape in a string
            tree = ast.parse(text)
        docstrings = [] if "__doc__" in text or "getdoc" in text else _take_docstrings(tree)
        _sort_imports(tree)
        pieces = _pieces(text, {line for line, _ in docstrings})
        doctests = [Directive(docstring, ("test",)) for _, docstring in docstrings if ">>>" in docstring]
        return ast.dump(tree), pieces, doctests
    except (SyntaxError, ValueError, RecursionError, MemoryError, tokenize.TokenError):
        return None


def is_same_but_for_imports(before: str, after: str) -> bool:
    """Say whether two files have the same syntax tree, leaving aside their imports and their docstrings."""
    try:
        with warnings.catch_warnings(action="ignore"):
            trees = [ast.parse(before), ast.parse(after)]
        for tree in trees:
            _take_docstrings(tree)
            tree.body = [node for node in tree.body if not isinstance(node, ast.Import | ast.ImportFrom)]
        return ast.dump(trees[0]) == ast.dump(trees[1])
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _take_docstrings(tree: ast.Module) -> list[tuple[int, str]]:
    """Remove the docstrings from a tree, and return each with the line on which it begins."""
    taken = []
    for node in ast.walk(tree):
        if not isinstance(node, _Documented):
            continue
        docstring = ast.get_docstring(node)
        decorators = getattr(node, "decorator_list", [])
        is_model = any(ast.unparse(base).endswith(_MODEL_BASES) for base in getattr(node, "bases", []))
        if docstring is not None and all(map(_is_plain, decorators)) and not is_model:
            taken.append((node.body.pop(0).lineno, docstring))
    return taken


def _is_plain(decorator: ast.expr) -> bool:
    name = ast.unparse(decorator).partition("(")[0]
    return name.rpartition(".")[2] in _PLAIN_DECORATORS or name.startswith("pytest.")


def _sort_imports(tree: ast.Module) -> None:
    """Sort the names that one statement takes, and each run of imports from the standard library.

    Importing any other module may have effects, so those stay in their order.
    """
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and _binds_each_once([node]):
            node.names.sort(key=ast.dump)
    start = 0
    for end, statement in enumerate([*tree.body, ast.Pass()]):
        if _is_standard_import(statement):
            continue
        run = tree.body[start:end]
        if _binds_each_once(run):
            tree.body[start:end] = sorted(run, key=ast.dump)
        start = end + 1


def _is_standard_import(node: ast.stmt) -> bool:
    if isinstance(node, ast.Import):
        modules = [alias.name for alias in node.names]
    elif isinstance(node, ast.ImportFrom) and node.module and not node.level and node.names[0].name != "*":
        modules = [node.module]
    else:
        return False
    return all(module.partition(".")[0] in sys.stdlib_module_names and module != "__future__" for module in modules)


def _binds_each_once(imports: list[ast.stmt]) -> bool:
    aliases = [alias for node in imports for alias in ast.walk(node) if isinstance(alias, ast.alias)]
    names = [alias.asname or alias.name.partition(".")[0] for alias in aliases]
    return len(names) == len(set(names))


def _pieces(text: str, docstring_lines: set[int]) -> list[Piece]:
    """Cut a file into its comments and the rest. The tree stands for the strings, so they count as code here."""
    line_starts = [0, 0]
    for line in text.split("\n"):
        line_starts.append(line_starts[-1] + len(line) + 1)
    pieces = []
    position = 0
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        line_number, column = token.start
        is_docstring = token.type == tokenize.STRING and line_number in docstring_lines
        if token.type == tokenize.COMMENT or is_docstring:
            start = line_starts[line_number] + column
            pieces += [Piece("code", text[position:start]), Piece("comment", '""' if is_docstring else token.string)]
            position = start + len(token.string)
    return [*pieces, Piece("code", text[position:])]
