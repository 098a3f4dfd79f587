"""The fuzzer's targets, on a few seeded inputs."""

import random

import pytest
from support.fuzzing import TARGETS, Choices


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_causes_no_fault(name, tmp_path):
    (tmp_path / "project").mkdir()
    for seed in range(60 if name == "hooks" else 200):
        TARGETS[name](Choices(random.Random(seed).randbytes(160)), tmp_path / "project")
