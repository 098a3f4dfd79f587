# SHIM: use stillgreen.cli.render.story
from stillgreen.cli.render.story import *  # noqa: F403
