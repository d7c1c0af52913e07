"""A damaged archive or model file is refused, never misread."""

import h5py
import numpy as np
import pytest
from processes import DATA, assert_same, study

import fastslp as fs
from fastslp.results import _hdf5, _seal

CURVE = study("curve") | {"replicates": 5, "seed": 1}


@pytest.fixture
def archive(tmp_path):
    fs.run_study(CURVE, out=tmp_path / "a.h5")
    return tmp_path / "a.h5"


def flipped(whole, place, bits=1):
    return whole[:place] + bytes([whole[place] ^ bits]) + whole[place + 1 :]


def harmed(whole, flips, runs):
    """Single bytes, both ends in full, and runs of zeros, which Fletcher's sum alone can miss."""
    random = np.random.default_rng(1)
    for place in [*range(48), *range(len(whole) - 32, len(whole)), *random.integers(len(whole), size=flips)]:
        yield flipped(whole, place, random.integers(1, 256))
    for start in [len(whole) - 512, *random.integers(len(whole) - 512, size=runs)]:
        if any(whole[start : start + 512]):
            yield whole[:start] + bytes(512) + whole[start + 512 :]


def test_an_archive_is_refused_wherever_it_is_damaged(archive):
    for content in harmed(archive.read_bytes(), 1000, 100):
        archive.write_bytes(content)
        with pytest.raises(fs.InputError, match=r"is damaged|nor any HDF5"):
            fs.load(archive)


def test_a_model_file_is_refused_wherever_it_is_damaged(command, tmp_path):
    table, model = DATA / "breast-cancer.csv", tmp_path / "model.h5"
    assert command("fit", table, "--rule", "euclidean", "--seed", 1, "--out", model)[0] == 0
    for content in list(harmed(model.read_bytes(), 60, 10))[::3]:
        model.write_bytes(content)
        code, predictions, errors = command("predict", model, table)
        assert (code, predictions) == (2, "") and ("is damaged" in errors or "nor any HDF5" in errors)


def test_a_file_that_h5py_has_changed_still_opens(archive):
    expected = fs.load(archive)
    for change in (lambda file: None, lambda file: file.attrs.update(mine="x" * 9000)):
        expected.save(archive, overwrite=True)
        with h5py.File(archive, "r+") as file:
            change(file)
        assert_same(fs.load(archive), expected)


def test_hdf5s_own_checksums_guard_the_numbers_and_the_structure(archive):
    with h5py.File(archive) as file:
        numeric = [item for item in [*file.values(), *file["sources/0"].values()] if getattr(item, "dtype", "O") != "O"]
        places = [item.id.get_chunk_info(0).byte_offset for item in numeric if item.name != "/replicate"]
    unsealed = archive.read_bytes()[: -_seal._LENGTH]
    for structure in (b"OHDR", b"FRHP", b"BTHD"):
        places.append(unsealed.index(structure) + 12)
    for place in places:
        archive.write_bytes(flipped(unsealed, place))
        with pytest.raises(fs.InputError, match="is damaged"):
            fs.load(archive)


@pytest.mark.parametrize("sealed", [True, False])
def test_resuming_reports_damage_in_what_it_reads_late_and_keeps_the_file(sealed, archive):
    with h5py.File(archive) as file:
        place = file["error"].id.get_chunk_info(0).byte_offset
    content = flipped(archive.read_bytes(), place)[: None if sealed else -_seal._LENGTH]
    archive.write_bytes(content)
    with pytest.raises(fs.InputError, match="is damaged"):
        fs.run_study(CURVE, replicates=9, out=archive)
    assert archive.read_bytes() == content


@pytest.mark.parametrize("shape", [(3, 50_000), (2, 9973, 20), (2**17 + 1,), (7, 11, 13, 997), (1, 1)])
def test_chunks_waste_little_room(shape):
    chunk, count = _hdf5._slab_shape(shape), len(list(_hdf5.slabs(shape)))
    assert np.prod(chunk) <= _hdf5._SLAB and np.prod(shape) <= count * np.prod(chunk) <= 1.02 * np.prod(shape)
