import os
import subprocess
import sys
from pathlib import Path

import pytest

from reasoning.errors import InputError
from reasoning.files import replacing, write_atomically
from reasoning.outputs import Kind, check_distinct, check_output

ROOT = Path(__file__).parents[2]
NOTES = Kind("notes", lambda path: path.read_text("utf-8").startswith("note"))


@pytest.fixture
def data(tmp_path):
    """An input that could pass for an output."""
    (tmp_path / "in" / "deep").mkdir(parents=True)
    (path := tmp_path / "in" / "deep" / "data").write_text("note")
    return path


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_safe_under_any_name(data, tmp_path, link):
    link(data, tmp_path / "alias")
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "linked").symlink_to(tmp_path / "in")
    (tmp_path / "other" / "loop").symlink_to(tmp_path / "other")
    for output in (data, tmp_path / "alias", tmp_path / "other" / ".." / "alias"):
        for source in (data, tmp_path / "alias", tmp_path / "in", tmp_path / "other"):
            with pytest.raises(InputError, match="would overwrite their input"):
                check_output(output, NOTES, [None, tmp_path / "absent", source])


def test_only_a_new_file_an_empty_one_or_an_earlier_output_may_be_written(data):
    def is_allowed(content):
        output = data.with_name("out")
        if content is not None:
            output.write_bytes(content)
        try:
            check_output(output, NOTES, [data.parent], reads=lambda file: file.name == "data")
        except InputError as error:
            assert "something other than notes" in str(error)
            return False
        return True

    contents = None, b"", b"note 1", b"a list", b"\xff"
    assert list(map(is_allowed, contents)) == [True, True, True, False, False]


@pytest.mark.parametrize(
    "write", [lambda path: check_output(path, NOTES), lambda path: write_atomically(path, b"new")]
)
def test_a_read_only_file_a_folder_and_a_pipe_stay(data, tmp_path, write):
    data.chmod(0o444)
    os.mkfifo(tmp_path / "pipe")
    causes = {
        data: "read-only",
        data.parent: "a folder",
        tmp_path / "pipe": "not an ordinary file",
        data / "below": "Not a directory",
    }
    for path, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            write(path)
    assert data.read_text() == "note"


def test_two_outputs_need_two_names(tmp_path):
    check_distinct(tmp_path / "a", None, tmp_path / "b", None)
    with pytest.raises(InputError, match="two outputs"):
        check_distinct(tmp_path / "a", tmp_path / "b" / ".." / "a")


def test_a_rewritten_file_keeps_its_links_and_its_privacy(data, tmp_path):
    data.chmod(0o600)
    (tmp_path / "link").symlink_to(data)
    write_atomically(tmp_path / "link", b"new")
    assert (data.read_bytes(), data.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_killed_writers_file_is_removed_and_a_live_ones_is_not(tmp_path):
    program = (
        "import sys, pathlib, reasoning.files as f\n"
        "with f.replacing(pathlib.Path(sys.argv[1])) as p: p.write_text('half'); print(p); input()"
    )
    command = [sys.executable, "-uc", program, tmp_path / "out"]
    with subprocess.Popen(command, cwd=ROOT, stdin=-1, stdout=-1, text=True) as writer:
        partials = [Path(writer.stdout.readline().strip()), tmp_path / f".out.{writer.pid}.partial"]
        partials[1].write_text("half")
        write_atomically(tmp_path / "out", b"first")
        assert [path.read_text() for path in partials] == ["half", "half"]
        writer.kill()
    (tmp_path / ".mine.partial").touch()
    write_atomically(tmp_path / "out", b"second")
    assert sorted(os.listdir(tmp_path)) == [".mine.partial", "out"]


def test_a_folder_not_yet_locked_is_removed_only_when_old(tmp_path):
    new, old = (tmp_path / f".out.{digit * 16}.partial" for digit in "ab")
    for folder in (new, old):
        folder.mkdir()
    os.utime(old, (0, 0))
    write_atomically(tmp_path / "out", b"")
    assert (new.exists(), old.exists()) == (True, False)


def test_two_writers_in_one_process_keep_apart(tmp_path):
    with replacing(tmp_path / "out") as partial:
        partial.write_text("outer")
        write_atomically(tmp_path / "out", b"inner")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["outer"]


def test_filling_a_large_folder_seldom_lists_it(tmp_path, monkeypatch):
    listings = []
    monkeypatch.setattr(os, "listdir", lambda _: listings.append(1) or ["name"] * 1000)
    for number in range(22):
        write_atomically(tmp_path / str(number), b"")
    assert len(listings) == 2


def test_the_guard_is_light():
    program = "import sys, reasoning.outputs; print(*{'torch', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True) == "\n"
