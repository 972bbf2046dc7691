import os
import tracemalloc

import pytest

from reasoning import cache


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    monkeypatch.setenv("VQA_CACHE", str(tmp_path / "cache"))

    def fetch(key):
        """Whether it had to be made."""
        made = []

        def read(file):
            content = file.read_bytes() if isinstance(file, os.PathLike) else file.read()
            return int(content)

        assert cache.cached(key, lambda: made.append(key) or b"%04d" % key, read) == key
        return bool(made)

    return fetch


def test_a_file_is_made_once_and_again_if_damaged(fetch, tmp_path):
    assert [fetch(1), fetch(1)] == [True, False]
    next((tmp_path / "cache").iterdir()).write_text("torn")
    assert [fetch(1), fetch(1), fetch(2)] == [True, False, True]


def test_the_least_recently_used_go_first_and_other_files_stay(fetch, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 8)
    for key in (1, 2):
        fetch(key)
    (tmp_path / "cache" / "notes.txt").write_text("the user's own")
    for path in (tmp_path / "cache").iterdir():
        os.utime(path, (0, 0))
    assert [fetch(1), fetch(3), fetch(1), fetch(2)] == [False, True, False, True]
    assert (tmp_path / "cache" / "notes.txt").exists()


def test_a_cache_that_cannot_be_written_only_costs_time(fetch, tmp_path, caplog):
    (tmp_path / "cache").touch()
    assert [fetch(1), fetch(1)] == [True, True]
    assert caplog.text.count("cannot cache in") == 1


def test_damage_that_its_reader_would_accept_is_noticed(fetch, tmp_path, caplog):
    fetch(1234)
    next((tmp_path / "cache").iterdir()).write_text("1004")
    assert [fetch(1234), fetch(1234)] == [True, False]
    assert caplog.text.count("it is damaged") == 1


def test_a_readers_own_fault_comes_through(fetch):
    def failing(error):
        def read(_):
            raise error

        return read

    fetch(1)
    with pytest.raises(MemoryError):
        cache.cached(1, lambda: pytest.fail("made again"), failing(MemoryError))
    with pytest.raises(ZeroDivisionError):
        cache.cached(1, lambda: b"0001", failing(ZeroDivisionError))


def test_checking_holds_no_copy(fetch):
    cache.cached("large", lambda: bytes(20 << 20), bool)
    tracemalloc.start()
    cache.cached("large", lambda: pytest.fail("made again"), bool)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 << 20
