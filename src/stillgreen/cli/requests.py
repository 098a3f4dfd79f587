# SHIM: use stillgreen.cli.render.requests
from stillgreen.cli.render.requests import *  # noqa: F403
