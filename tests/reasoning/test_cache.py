import os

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


def test_a_cache_that_cannot_be_written_only_costs_time(fetch, tmp_path):
    (tmp_path / "cache").touch()
    assert [fetch(1), fetch(1)] == [True, True]
