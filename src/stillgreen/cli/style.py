# SHIM: use stillgreen.cli.render.style
from stillgreen.cli.render.style import *  # noqa: F403
