"""The grader, on one change at a time."""

import random
import re

import pytest

from stillgreen.content import MAX_GRADED_CHARS, grade
from stillgreen.core.edits import MATERIAL

COMMENTS = [
    ("a.py", "x = 1\n", "# why\nx = 1  # one\n"),
    ("a.py", 'def f():\n    """Old."""\n    return 1\n', 'def f():\n    """New.\n\n    More.\n    """\n    return 1\n'),
    ("a.py", "def f():\n    return 1\n", 'def f():\n    """Give one."""\n    return 1\n'),
    ("a.py", "import os\n", "import os  # noqa: F401\n"),
    ("a.go", "func f() {\n\tg()\n}\n", "// f calls g.\nfunc f() {\n\tg() //nolint:errcheck // best effort\n}\n"),
    ("a.ts", "let a = 1;\n", "/**\n * @param a {the} value\n */\n// eslint-disable-next-line\nlet a = 1;\n"),
    ("a.tsx", "const a = <p>hi</p>;\n", "// a greeting\nconst a = <p>hi</p>;\n"),
    ("a.tsx", "const a = f<A, 'b'>(<p>hi</p>);\n", "// a greeting\nconst a = f<A, 'b'>(<p>hi</p>);\n"),
    ("a.rs", "/// Old.\nfn f() {}\n", "/// New.\nfn f() {}\n"),
    ("a.rs", "/// Old.\n/// ```\n/// f();\n/// ```\nfn f() {}\n", "/// New.\n/// ```\n/// f();\n/// ```\nfn f() {}\n"),
    ("a.c", "#define A 1\nint a;\n", "#define A 1\n/* a\n   b */\nint a; // c\n"),
    ("A.PY", "x = 1\n", "# why\nx = 1\n"),
    ("a.ts", "// a\rlet a = 1\r", "// b\rlet a = 1\r"),
    ("a.css", "a {\n  &:hover { top: 0; }\n}\n", "a {\n  /* up */\n  &:hover { top: 0; }\n}\n"),
    ("a.rb", "puts 1\n", "# one\nputs 1\n"),
    ("a.sh", "#!/bin/sh\necho a\n", "#!/bin/sh\n# say it\necho a # so\n"),
    ("a.hs", "f = do\n  a\n  b\n", "-- f\nf = do\n  a -- one\n  b\n"),
    ("a.lua", "x = 1\n", "-- one\nx = 1\n"),
    ("a.sql", "select 1;\n", "-- one\nselect 1;\n"),
    ("a.ex", "x = 1\n", "# one\nx = 1\n"),
    ("a.nim", "let x = 1\n", "# one\nlet x = 1\n"),
    ("a.php", "<?php\n$a = 1;\n", "<?php\n// one\n$a = 1;\n"),
    ("a.html", "<p>a</p>\n", "<!-- one -->\n<p>a</p>\n"),
    ("a.yaml", "a: 1\n", "# one\na: 1 # so\n"),
    ("tsconfig.json", '{"a": 1}\n', '// one\n{"a": 1}\n'),
    ("a.rs", "fn f<'a>() {}\n", "/// New.\nfn f<'a>() {} // one\n"),
    ("a.toml", "a = 1\n", "# one\na = 1\n"),
    ("Makefile", "all:\n\tcc a.c\n", "# build\nall:\n\tcc a.c\n"),
    ("Dockerfile", "FROM a\nRUN b\n", "FROM a\n# then\nRUN b\n"),
]
LAYOUT = [
    ("a.py", "f('a', (1))\n", 'f(\n    "a",\n    1,\n)\n'),
    ("a.py", "import sys\nimport os\nfrom a import c, b\n", "import os\nimport sys\nfrom a import b, c\n"),
    ("a.go", "var x = f(a, b)\n", "var x = f(\n\ta,\n\tb,\n)\n"),
    ("a.go", 'import (\n\t"os"\n\t"fmt"\n)\n', 'import (\n\t"fmt"\n\t"os"\n)\n'),
    ("a.js", "const a = 'it\\'s'\nf(x => x)\n", 'const a = "it\'s";\nf((x) => x);\n'),
    ("a.js", "function f() { return a && b }\n", "function f() {\n  return (\n    a &&\n    b\n  );\n}\n"),
    ("a.ts", "import { b, a } from 'm'\n", 'import { a, b } from "m";\n'),
    ("a.rs", "use b::{y, x};\nuse a;\nfn f(){g(1)}\n", "use a;\nuse b::{x, y};\nfn f() {\n    g(\n1,\n)\n}\n"),
    ("A.java", "class A { int a=1; }\n", "class A {\n  int a = 1;\n}\n"),
    ("a.css", "a{color:red;}\n", "a {\n  color: red;\n}\n"),
    ("a.rb", "def f\nx=[1,2]\nend\n", "def f\n  x = [\n    1,\n    2,\n  ]\nend\n"),
    ("a.json", '{"a":[1,2]}', '{\n  "a": [1, 2]\n}\n'),
    ("a.yaml", "a:\n    b: 'c'\n", 'a:\n  b: "c"\n'),
]
MATERIALS = [
    ("a.py", "s = '# a'\n", "s = '# b'\n"),
    ("a.py", 's = """\n# a\n"""\n', 's = """\n# b\n"""\n'),
    ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"),
    ("a.py", "x = (1)\n", "x = (1,)\n"),
    ("a.py", "x = (a + b) * c\n", "x = a + b * c\n"),
    ("a.py", "import b\nimport a\n", "import a\nimport b\n"),
    ("a.py", "from os import open\nfrom io import open\n", "from io import open\nfrom os import open\n"),
    ("a.py", '@cli.command()\ndef f():\n    """Old."""\n', '@cli.command()\ndef f():\n    """New."""\n'),
    ("a.py", '"""Old."""\nprint(__doc__)\n', '"""New."""\nprint(__doc__)\n'),
    ("a.py", "x = 1\n", " x = 1\n"),
    ("a.py", "#!/usr/bin/python3\nx = 1\n", "#!/usr/bin/python2\nx = 1\n"),
    ("a.sh", "#!/bin/sh\necho a\n", "# note\n#!/bin/sh\necho a\n"),
    ("a.sh", "a=b\n", "a = b\n"),
    ("a.sh", "a \\\n  b\n", "a \\\n  # c\n  b\n"),
    ("a.sh", "cat <<EOF\n# a\nEOF\n", "cat <<EOF\n# b\nEOF\n"),
    ("a.sh", "echo a\n", "echo a\r\n"),
    ("a.yaml", "a:\n  b: 1\n  c: 2\n", "a:\n  b: 1\nc: 2\n"),
    ("a.yaml", "a: |\n  b\n  c\n", "a: |\n  b\n\n  c\n"),
    ("a.yaml", "a: 1\n", "a: '1'\n"),
    ("Makefile", "all:\n\tcc a.c\n", "all:\n    cc a.c\n"),
    ("Makefile", "A = b\n", "A = b # c\n"),
    ("a.hs", "f = do\n  a\n  b\n", "f = do\n  a\n   b\n"),
    ("a.js", "function f() { return a }\n", "function f() { return\n a }\n"),
    ("a.js", "if (a)\n  b()\n", "if (a);\n  b()\n"),
    ("a.js", "a = b;\n(c)()\n", "a = b\n(c)()\n"),
    ("a.js", "a = b - -c\n", "a = b --c\n"),
    ("a.js", "a = [1,]\n", "a = [1,,]\n"),
    ("a.js", "a = `\n// b\n`\n", "a = `\n// c\n`\n"),
    ("a.js", "a = /b c/\n", "a = /b  c/\n"),
    ("a.js", "import 'b'\nimport 'a'\n", "import 'a'\nimport 'b'\n"),
    ("a.jsx", "a = <p><b>a</b> c</p>\n", "a = <p><b>a</b>c</p>\n"),
    ("a.jsx", "a = <p>\nhttp://a\n</p>\n", "a = <p>\nhttp://b\n</p>\n"),
    ("a.go", "func f() {\n}\n", "func f()\n{\n}\n"),
    ("a.go", "var a = []int{\n1,\n}\n", "var a = []int{\n1\n}\n"),
    ("a.go", "package a\n", "//go:build linux\n\npackage a\n"),
    ("a.go", "//go:embed a.txt\nvar s string\n", "//go:embed b.txt\nvar s string\n"),
    ("a.go", '// int f() { return 1; }\nimport "C"\n', '// int f() { return 2; }\nimport "C"\n'),
    ("a.rs", "fn f() { let a = (1); }\n", "fn f() { let a = (1,); }\n"),
    ("a.rs", "fn f() { a }\n", "fn f() { a; }\n"),
    ("a.rs", "#[cfg(a)]\nuse b;\nuse a;\n", "#[cfg(a)]\nuse a;\nuse b;\n"),
    ("a.c", "#define A 1\nint a;\n", "#define A 1 int a;\n"),
    ("a.c", "#define F(a) a\n", "#define F (a) a\n"),
    ("a.css", "a .b {}\n", "a.b {}\n"),
    ("a.rb", "f -1\n", "f - 1\n"),
    ("a.rb", "a = 1\n", "# frozen_string_literal: true\na = 1\n"),
    ("a.json", "[1]\n", "[1,]\n"),
    ("a.md", "a\nb\n", "a\n\nb\n"),
    ("a.unheard-of", "a\n", "# b\na\n"),
    ("a.go", "var a = \x01\n", "// b\nvar a = \x01\n"),
    ("a.c", "a\0\n", "a\0 \n"),
    ("testdata/a.go", "package a\n", "// b\npackage a\n"),
    ("tests/expected.json", "[1]\n", "[ 1 ]\n"),
    ("a.golden.js", "a\n", "// b\na\n"),
    ("a.py", "class A(BaseModel):\n    'Old.'\n", "class A(BaseModel):\n    'New.'\n"),
    ("a.tsx", "a = <p>\n  a // b\n</p>\n", "a = <p>\n  a // c\n</p>\n"),
    ("a.tsx", "a = <p>\n<b>a</b>, <b>c</b></p>\n", "a = <p>\n<b>a</b>,\n<b>c</b></p>\n"),
    ("a.js", "a = () => /a b/\n", "a = () => /a  b/\n"),
    ("a.c", "#if 0 || A\nint a = 12;\n#endif\n", "#if 0 || A\nint a = 21;\n#endif\n"),
    ("a.c", '#define U "http://ab"\n', '#define U "http://ba"\n'),
    ("a.cs", 'var a = $"{f("x y")}";\n', 'var a = $"{f("x  y")}";\n'),
    ("a.kt", "fun `a b`() {}\n", "fun `a  b`() {}\n"),
    ("a.swift", 'let a = #"a"b // c"#\n', 'let a = #"a"b // d"#\n'),
    ("a.pl", "s#a#b#;\n", "s#a#c#;\n"),
    ("a.sh", "echo $a#b\n", "echo $a#c\n"),
    ("a.sh", 'cat <<"EOF"\n# a\nEOF\n', 'cat <<"EOF"\n# b\nEOF\n'),
    ("a.sh", "cat <<EOF\nEOFS\n# a\nEOF\n", "cat <<EOF\nEOFS\n# b\nEOF\n"),
    ("a.ps1", "a `\n b\n", "a `\n\n b\n"),
    ("Dockerfile", "RUN <<A\n# a\nA\n", "RUN <<A\n# b\nA\n"),
    ("Dockerfile", "ENV A=b #c\n", "ENV A=b #d\n"),
    ("Makefile", "define A\n# a\nendef\n", "define A\n# b\nendef\n"),
    ("Makefile", "# a\nA = b\n", "# a \\\nA = b\n"),
    ("setup.cfg", "[a]\nb = c #d\n", "[a]\nb = c #e\n"),
    ("a.toml", "a = [1]\nb = 2\n", "a = [1] b = 2\n"),
    ("package.json", '{"a": 1}\n', '// b\n{"a": 1}\n'),
    ("a.ts", "// a\rlet a = 1\r", "// a\rlet a = 2\r"),
    ("a.ts", "// a\u2028let a = 1\n", "// a\u2028let a = 2\n"),
    ("a.css", "a {\n  & .b { top: 0; }\n}\n", "a {\n  &.b { top: 0; }\n}\n"),
    ("a.jsonl", "[1]\n[2]\n", "[1][2]\n"),
    ("a.scss", "a { #{$b} c {} }\n", "a { #{$b}c {} }\n"),
    ("a.html", "<pre>\na\n</pre>\n", "<pre>\n\na\n</pre>\n"),
    ("a.html", "<!-- {% if a %} -->\n", "<!-- {% if b %} -->\n"),
    ("a.xml", '<?xml version="1.0"?>\n<a/>\n', '<!-- a -->\n<?xml version="1.0"?>\n<a/>\n'),
    ("a.php", "<?php\n// a\necho 1;\n", "<?php\n// a ?> b\necho 1;\n"),
    ("a.sql", "a;\n--> statement-breakpoint\nb;\n", "a;\nb;\n"),
    ("a.hs", "f = do {-a-} a\n             b\n", "f = do {-aaa-} a\n             b\n"),
    ("a.go", "// +build a\n\npackage a\n", "// +build a\npackage a\n"),
    ("a.rs", "#[derive(Parser)]\n/// Old.\nstruct A;\n", "#[derive(Parser)]\n/// New.\nstruct A;\n"),
    ("a.m", "x = [a -b];\n", "x = [a - b];\n"),
    ("a.ml", "let a = {|a  b|}\n", "let a = {|a b|}\n"),
]
EXAMPLE = "func Example() {\n\tf()\n\t// Output:\n\t// %s\n}\n"
DOCTEST = 'def f():\n    """\n    >>> f()\n    %s\n    """\n'
RUST_DOCTEST = "/// ```\n/// assert!(%s);\n/// ```\nfn f() {}\n"
DIRECTIVES = [
    ("a.py", "a = b\n", "a = b  # type: ignore\n", {"typecheck"}),
    ("a.py", "import a  # noqa\n", "import a\n", {"lint"}),
    ("a.py", "import a  # noqa\nimport b\n", "import a\nimport b  # noqa\n", {"lint"}),
    ("a.py", "a()  # pragma: no cover\n", "a()\n", {"test"}),
    ("a.py", DOCTEST % 1, DOCTEST % 2, {"test"}),
    ("a.ts", "// @ts-expect-error\na()\n", "a()\n", {"typecheck", "build"}),
    ("a.ts", "// eslint-disable-next-line\na()\n", "// eslint-disable-next-line\n// why\na()\n", {"lint"}),
    ("a.test.ts", "a()\n", "/** @jest-environment jsdom */\na()\n", {"test"}),
    ("a.js", "/** @type {string} */\nlet a\n", "/** @type {number} */\nlet a\n", {"typecheck"}),
    ("a.go", "var a = f() //nolint\n", "var a = f()\n", {"lint"}),
    ("a_test.go", EXAMPLE % 1, EXAMPLE % 2, {"test"}),
    ("a.rs", "/// Does it.\npub fn f() {}\n", "pub fn f() {}\n", {"lint"}),
    ("a.rs", "fn f() {\n}\n", "fn f() {\n    /// Stray.\n}\n", {"lint", "build"}),
    ("a.rs", RUST_DOCTEST % "a", RUST_DOCTEST % "b", {"test"}),
]


@pytest.mark.parametrize(("name", "before", "after"), COMMENTS)
def test_a_comment_bears_on_nothing(name, before, after):
    assert grade(name, before, after) == ()


@pytest.mark.parametrize(("name", "before", "after"), LAYOUT)
def test_a_formatters_usual_work_bears_only_on_a_format_check(name, before, after):
    assert grade(name, before, after) == ("layout",)
    assert grade(name, after, before) == ("layout",)


@pytest.mark.parametrize(("name", "before", "after"), MATERIALS)
def test_what_may_change_the_meaning_is_material(name, before, after):
    assert grade(name, before, after) == MATERIAL
    assert grade(name, after, before) == MATERIAL


@pytest.mark.parametrize(("name", "before", "after", "kinds"), DIRECTIVES)
def test_a_directive_bears_on_its_own_kinds_of_check(name, before, after, kinds):
    assert set(grade(name, before, after)) == kinds


def test_a_file_past_the_limit_is_material():
    text = "a = 1\n" * (MAX_GRADED_CHARS // 6)
    assert grade("a.py", text, text + "# one more\n") == MATERIAL


@pytest.mark.parametrize(
    ("name", "before", "after", "expected"),
    [
        ("a.go", "\tif a {\n\t\tb()\n", "\tif a {\n\t\t// why\n\t\tb()\n", ()),
        ("a.py", "    if a:\n        b()\n", "    if a:\n        b()  # why\n", ()),
        ("a.py", "    f(a, b)\n", "    f(\n        a,\n        b,\n    )\n", ("layout",)),
        ("a.py", "    b()\n", "b()\n", MATERIAL),
        ("a.py", "You are a clerk.\n# Rules\n", "You are a clerk.\n# Laws\n", MATERIAL),
        ("a.py", '# a\n"""\nb = 1\n', '# c\n"""\nb = 1\n', MATERIAL),
        ("a.py", "#fff", "#000", MATERIAL),
        ("a.go", "// a\n`\nb := 1\n", "// c\n`\nb := 1\n", MATERIAL),
        ("a.go", "// a\n`\nb := `\n", "// c\n`\nb := `\n", MATERIAL),
        ("a.js", "// a\n`;\nb = 1\n", "// c\n`;\nb = 1\n", MATERIAL),
        ("a.yaml", "  # a\n  b: 1\n", "  # c\n  b: 1\n", MATERIAL),
        ("a_test.go", "\t// 1\n\t// 2\n}\n", "\t// 1\n\t// 3\n}\n", ("test",)),
        ("a.rs", "/// f(1);\n/// g();\n", "/// f(2);\n/// g();\n", ("test",)),
    ],
)
def test_a_fragment_that_may_lie_within_a_string_or_an_example_is_material(name, before, after, expected):
    assert grade(name, before, after, is_whole=False) == expected


def test_a_formatters_own_run_is_trusted_further_but_not_with_other_words():
    before = "import b from 'b'\nimport a from 'a'\nx = a && b || c\n"
    after = 'import a from "a";\nimport b from "b";\nx = (a && b) || c;\n'
    assert grade("a.js", before, after) == MATERIAL
    assert grade("a.js", before, after, formatted=True) == ()
    assert grade("a.js", before, after.replace("||", "&&"), formatted=True) == MATERIAL
    assert grade("a.js", before, after.replace("a && b", "b && a"), formatted=True) == MATERIAL


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.py", "a = 0xb5\n", "a = 0xB5\n"),
        ("a.py", "import b\nimport a\n", "import a\nimport b\n"),
        ("a.ts", "type A = B | C\n", "type A =\n  | B\n  | C;\n"),
        (
            "a.ts",
            "import c from 'c'\nimport {\n  b,\n  a,\n} from 'a'\n",
            "import { a, b } from 'a'\nimport c from 'c'\n",
        ),
    ],
)
def test_a_formatter_may_respell_numbers_and_unions_and_sort_imports(name, before, after):
    assert grade(name, before, after, formatted=True) == ()


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.js", "a = ' b'\n", "a = 'b'\n"),
        ("a.js", "a = b || c\n", "a = b | c\n"),
        ("a.js", "user = 1\n", "user = 2\n"),
        ("a.js", "a = 'b c'\n", "a = 'bc'\n"),
        ("a.js", "import a from 'a'\n", "import a from 'b'\n"),
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"),
        ("a.py", "x = (a + b) * c\n", "x = a + b * c\n"),
        ("a.yaml", "a:\n  b: 1\n  c: 2\n", "a:\n  b: 1\nc: 2\n"),
    ],
)
def test_what_no_formatter_would_do_is_material_although_one_ran(name, before, after):
    assert grade(name, before, after, formatted=True) == MATERIAL


PROGRAMS = {
    "a.py": "def f(a, b=2):\n    if a > b and not b:\n        return [a - 1, 'x y']\n    return {a: b}[a] * 3\n",
    "a.go": 'func f(a int) string {\n\tif a >= 1 && a != 7 {\n\t\treturn "x y"\n\t}\n\treturn g(a-1, 2)\n}\n',
    "a.ts": "function f(a: number) {\n  if (a === 1 || !a) return `x ${a}`;\n  return g(a - 1, 'x y')[2];\n}\n",
    "a.rs": 'fn f(a: &u8) -> u8 {\n    let b = g(*a - 1, "x y");\n    if b <= 2 { 3 } else { b }\n}\n',
    "a.rb": "def f(a)\n  return 'x y' if a > 1\n  g(a - 1, [2, 3])\nend\n",
    "a.c": '#define N 3\nint f(int *a) {\n  return *a < N ? g("x y", 1) : a[2];\n}\n',
    "a.sh": "f() {\n  test $1 -gt 2 && echo 'x y' | tr a b\n}\n",
    "a.hs": 'f a = case a of\n  1 -> "x y"\n  _ -> g (a - 1) 2\n',
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_change_to_a_token_is_cosmetic(name):
    chance = random.Random(name)
    text = PROGRAMS[name]
    spans = [found.span() for found in re.finditer(r"\w+|[^\w\s;]", text)]  # a semicolon may be a formatter's
    for _ in range(150):
        (start, end), (other_start, other_end) = sorted(chance.sample(spans, 2))
        token, other = text[start:end], text[other_start:other_end]
        swapped = text[:start] + other + text[end:other_start] + token + text[other_end:]
        replaced = text[:start] + other + text[end:]
        removed = text[:start] + text[end:]
        for changed in {swapped, replaced, removed} - {text}:
            assert grade(name, text, changed) == MATERIAL, changed
