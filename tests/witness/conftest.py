import shutil

import pytest
from support.needs import need
from support.witnessed import WAYS, Shell


@pytest.fixture(params=[pytest.param(way, marks=[pytest.mark.hosts] if "zsh" in way else []) for way in WAYS])
def shell(request, tmp_path):
    """A real shell, once for each way in which hosts run one."""
    need(shutil.which(request.param.removesuffix("-eval")), "run .ci/install-servers to get zsh")
    return Shell(request.param, tmp_path.resolve())
