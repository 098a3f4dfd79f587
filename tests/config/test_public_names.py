"""The package's public names, and the errors among them."""

import ast
from importlib import import_module
from pathlib import Path

import stillgreen


def test_type_checkers_see_the_names_that_are_exported():
    tree = ast.parse(Path(stillgreen.__file__).read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    typed = {alias.asname: node.module for node in imports for alias in node.names if alias.asname}
    assert sorted(typed) == stillgreen.__all__
    for name, module in typed.items():
        assert getattr(stillgreen, name) is getattr(import_module(module), name)


def test_every_public_error_is_a_stillgreen_error_and_an_input_error():
    public = [getattr(stillgreen, name) for name in stillgreen.__all__ if name != "StillgreenError"]
    errors = [each for each in public if isinstance(each, type) and issubclass(each, Exception)]
    assert all(issubclass(error, stillgreen.InputError) for error in errors)
    assert issubclass(stillgreen.InputError, stillgreen.StillgreenError)
