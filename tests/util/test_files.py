"""Reading a whole file within a limit."""

import os
import tracemalloc

import pytest

from stillgreen.util.files import TooLarge, read_bytes

LIMIT = 64 << 20


@pytest.fixture
def peak_memory():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


def test_a_file_over_the_limit_is_refused_unread(tmp_path, peak_memory):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(LIMIT + 1)
    with pytest.raises(TooLarge):
        read_bytes(tmp_path / "large", LIMIT)
    assert peak_memory() < LIMIT / 10


def test_a_small_file_costs_its_own_size_and_not_the_limit(tmp_path, peak_memory):
    (tmp_path / "small").write_bytes(b"four")
    assert read_bytes(tmp_path / "small", LIMIT) == read_bytes(tmp_path / "small", 4) == b"four"
    assert peak_memory() < LIMIT / 10


def read_from_pipe(data, limit):
    reading, writing = os.pipe()
    os.write(writing, data)
    os.close(writing)
    try:
        return read_bytes(f"/dev/fd/{reading}", limit)
    finally:
        os.close(reading)


def test_a_pipe_has_no_size_and_is_held_to_the_limit_too():
    assert read_from_pipe(b"four", 4) == b"four"
    with pytest.raises(TooLarge):
        read_from_pipe(b"four", 3)
