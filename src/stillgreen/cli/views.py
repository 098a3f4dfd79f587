# SHIM: use stillgreen.cli.render.views
from stillgreen.cli.render.views import *  # noqa: F403
