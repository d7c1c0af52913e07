"""File systems that lack what a local disk offers, as those of clusters do."""

import errno
import os

import pytest
from processes import assert_same

import fastslp as fs
from fastslp._core.files import claim, replacing

pytestmark = pytest.mark.skipif(os.name != "posix", reason="These tests replace POSIX calls.")


def curve(replicates, **running):
    return fs.learning_curve(fs.Gaussian.spherical(5, 2), "euclidean", [4], replicates=replicates, seed=1, **running)


def refusing(number):
    def refuse(*_, **__):
        raise OSError(number, os.strerror(number))

    return refuse


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524])
def test_without_locks_a_study_is_saved_and_resumed_with_a_note(number, tmp_path, monkeypatch):
    monkeypatch.setattr("fcntl.flock", refusing(number))
    for replicates in (5, 9):
        with pytest.warns(fs.FastslpWarning, match="has no file locks"):
            curve(replicates, out=tmp_path / "a.h5")
    assert_same(fs.load(tmp_path / "a.h5"), curve(9))
    assert os.listdir(tmp_path) == ["a.h5"]


def test_without_locks_two_writers_leave_only_whole_files(tmp_path, monkeypatch):
    monkeypatch.setattr("fcntl.flock", refusing(errno.ENOSYS))
    with pytest.warns(fs.FastslpWarning, match="has no file locks"), claim(tmp_path / "a") as path:
        with replacing(path) as first:
            first.write(b"one")
            with claim(path), replacing(path) as second:
                second.write(b"two")
            assert path.read_bytes() == b"two"
        assert path.read_bytes() == b"one"


@pytest.mark.parametrize(
    ("call", "number"),
    [
        ("os.chmod", errno.EPERM),
        ("os.chmod", errno.EACCES),
        ("os.fsync", errno.EINVAL),
        ("os.fsync", errno.ENOSYS),
        ("os.statvfs", errno.ENOSYS),
        ("os.listdir", errno.EACCES),
    ],
)
def test_a_call_that_is_refused_loses_no_work_and_no_privacy(call, number, tmp_path, monkeypatch):
    out = tmp_path / "a.h5"
    curve(5, out=out)
    out.chmod(0o600)
    with monkeypatch.context() as patch:
        patch.setattr(call, refusing(number))
        curve(9, out=out)
    assert_same(fs.load(out), curve(9))
    assert out.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("number", [errno.EIO, errno.ENOSPC, errno.EDQUOT])
def test_an_fsync_that_fails_keeps_the_last_archive(number, tmp_path, monkeypatch):
    curve(5, out=tmp_path / "a.h5")
    monkeypatch.setattr("os.fsync", refusing(number))
    with pytest.raises(fs.InputError, match="Cannot write"):
        curve(9, out=tmp_path / "a.h5")
    assert_same(fs.load(tmp_path / "a.h5"), curve(5))


def test_only_this_files_leftovers_are_cleared(tmp_path):
    others = {".a.h5.b.tmp", ".a.h5.b.0123abcd.tmp", ".axh5.tmp"}
    for name in (".a.h5.tmp", ".a.h5.0123abcd.tmp", *others):
        (tmp_path / name).touch()
    with claim(tmp_path / "a.h5"):
        pass
    assert set(os.listdir(tmp_path)) == others


def test_a_disk_that_fills_at_any_point_keeps_the_last_archive(tmp_path):
    import resource

    result, out = curve(300), tmp_path / "a.h5"
    result.save(out)
    before, limits = out.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in [*range(1, len(before), 1500), len(before) - 5]:
        with pytest.raises(fs.InputError, match="File too large"):
            try:
                resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
                result.save(out, overwrite=True)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert out.read_bytes() == before and os.listdir(tmp_path) == ["a.h5"]
