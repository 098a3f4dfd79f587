# SHIM: use stillgreen.compat.yokodori.streams
from stillgreen.compat.yokodori.streams import *  # noqa: F403
