# SHIM: use stillgreen.compat.yokodori.observations
from stillgreen.compat.yokodori.observations import *  # noqa: F403
