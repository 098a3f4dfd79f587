# SHIM: use stillgreen.cli.render.overview
from stillgreen.cli.render.overview import *  # noqa: F403
