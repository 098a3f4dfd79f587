"""Makes random shell commands out of the constructs that agents use."""

from itertools import count

FORMS = [
    "{a}; {b}",
    "{a}\n{b}",
    "{a} && {b}",
    "{a} || {b}",
    "( {a} )",
    "( cd sub && {check} )",
    "{{ {a}; }}",
    "{{ {a}; }} 2>&1 | cat",
    "( {a} ) | cat",
    "if {a}; then {b}; fi",
    "if {check}; then {a}; else {b}; fi",
    "for turn in x y; do {a}; done",
    "for name in x0 y1; do pytest {name}$name | cat; done",
    "sleep 0 & {a}",
    "{check} || ( {a} )",
    "for turn in x y; do {check}; ( {a} ); done",
    "helper() {{ true; }}; {a}",
    "case x in x) {a} ;; esac",
    "out=$({check} | cat)",
]
SIMPLE = ["{check}", "{check}", "{check} | cat", "{check} 2>&1 | cat | cat", "! {check}", "true", "false", "echo hello"]


def random_command(generator, others=()):
    """Return a command whose checks each have a name of their own, which ends in the status that they exit with."""
    numbers = count()

    def build(depth):
        if others and generator.random() < (0.5 if depth == 0 else 0.1):
            return generator.choice(others)
        form = generator.choice(FORMS if depth else SIMPLE)
        name = f"t{next(numbers)}_"
        parts = [build(generator.randrange(depth)) for _ in "ab"] if depth else ["", ""]
        return form.format(a=parts[0], b=parts[1], name=name, check=f"pytest {name}{generator.choice('01')}")

    return "; ".join(build(generator.randrange(4)) for _ in range(generator.randint(1, 3)))
