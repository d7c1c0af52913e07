import pickle
import tracemalloc

import numpy as np
import pytest
from checks import assert_mean

import fastslp as fs
from fastslp.studies._source_text import make_source, parse_source

ONE_CORE = {"seed": 1, "workers": 1}
RULES = ["lda", "diagonal", "naive-bayes", "qda", "friedman:pooling=0.354,shrinkage=0.5", "knn"]
# From plain NumPy: 1,000 sets, each scored on 500 fresh rows per class. Errors and their standard errors, times 10,000.
EXPECTED = {
    ("spherical:p=5,delta=2", 20): ([1878, 1758, 1897, 2284, 1792, 2280], [7, 6, 7, 11, 5, 10]),
    ("spherical:p=5,delta=2", "10+30"): ([1931, 1817, 2055, 2885, 1845, 2474], [8, 7, 11, 18, 7, 13]),
    ("twonorm", 50): ([408, 268, 301, 1011, 297, 530], [3, 2, 2, 8, 2, 3]),
    ("ringnorm", 50): ([4023, 3898, 216, 1863, 463, 4702], [9, 8, 2, 9, 3, 3]),
    ("waveform", 100): ([1971, 1965, 1962, 2108, 1624, 2054], [5, 4, 3, 4, 4, 4]),
    ("friedman:case=1,p=6", 13): ([1306, 1106, 1338, 2293, 1141, 1533], [7, 4, 7, 15, 4, 7]),
    ("friedman:case=2,p=6", 13): ([1816, 1595, 1509, 2578, 1427, 2158], [8, 6, 7, 15, 5, 9]),
    ("friedman:case=3,p=6", 13): ([639, 507, 630, 1390, 1702, 2570], [5, 3, 4, 13, 8, 10]),
    ("friedman:case=4,p=6", 13): ([690, 550, 683, 1509, 563, 703], [5, 3, 4, 13, 3, 4]),
    ("friedman:case=5,p=6", 13): ([5982, 5930, 948, 1664, 3744, 3875], [12, 12, 5, 11, 12, 9]),
    ("friedman:case=6,p=6", 13): ([1685, 1546, 188, 444, 1135, 1249], [8, 6, 2, 6, 6, 7]),
}
TRUNK = {1: (1614, 2), 2: (1182, 2), 4: (896, 2), 6: (806, 3), 8: (776, 3), 16: (918, 4), 32: (2162, 10)}


def source(text):
    return make_source(parse_source(text))


@pytest.mark.parametrize(("text", "size"), EXPECTED)
def test_expected_errors(text, size):
    errors = fs.learning_curve(source(text), RULES, [size], replicates=30 if size == 100 else 80, **ONE_CORE)["error"]
    for found, expected, se in zip(errors[:, 0], *EXPECTED[text, size], strict=True):
        assert_mean(found, expected / 1e4, se / 1e4, 5e-5)


@pytest.mark.parametrize("p", TRUNK)
def test_trunks_peak(p):
    errors = fs.learning_curve(fs.Gaussian.trunk(p), ["lda"], [20], replicates=2000, **ONE_CORE)["error"]
    assert_mean(errors, TRUNK[p][0] / 1e4, TRUNK[p][1] / 1e4, 5e-5)


@pytest.mark.parametrize("shape", [(11, 5, 4, 0.5), (11, 10, 4, -0.3), (9, 9, 4, 0.9), (6, 2, 6, 0.2), (5, 2, 1, 0)])
def test_sparse_is_the_model_with_its_whole_matrix(shape):
    p, informative, block, rho = shape
    runs = np.arange(p) // block
    matrix = np.where(np.eye(p), 1, rho * (runs == runs[:, None]))
    model = fs.Gaussian.sparse(p, informative, 2.5, block, rho)
    whole = fs.Gaussian(model.means, matrix)
    np.testing.assert_array_equal(model.covariance, matrix)
    np.testing.assert_array_equal(model.means[0], model.means[0, 0] * (np.arange(p) < informative))
    assert whole.delta == pytest.approx(2.5)
    for name in ("delta", "delta_star", "p_star", "bayes_error"):
        assert getattr(model, name) == pytest.approx(getattr(whole, name))
    spoiled = [one.contaminated(swap=0.2, outliers=0.2) for one in (model, whole)]
    np.testing.assert_allclose(*(one.draw(9, replicates=3, seed=1)[0] for one in spoiled), atol=1e-12)
    rules = ["euclidean", "lda", "rda:ridge=1", "naive-bayes", "qda:select=3"]
    curves = [fs.learning_curve(one, rules, [12], replicates=5, **ONE_CORE) for one in (model, whole)]
    for name in ("error", "theory"):
        np.testing.assert_allclose(curves[0][name], curves[1][name], atol=1e-8)


WIDE = {
    "sparse": lambda p: fs.Gaussian.sparse(p, 20, 3, 7, 0.5),
    "trunk": fs.Gaussian.trunk,
    "variances": lambda p: fs.Gaussian(np.zeros((2, p)), np.outer([1, 1.1], np.ones(p))[:, None]),
}


@pytest.mark.parametrize("name", WIDE)
def test_twenty_thousand_features_need_no_square_matrix(name, tmp_path):
    def study(p):
        rules = ["euclidean", "diagonal", "naive-bayes", "naive-bayes:select=600", "qda:select=3"]
        model = pickle.loads(pickle.dumps(WIDE[name](p)))
        return fs.learning_curve(model, rules, [5], replicates=2, out=tmp_path / f"{p}.h5", **ONE_CORE)

    study(600)  # Imports and compiles.
    tracemalloc.start()
    try:
        errors = study(20_000)["error"]
        text = fs.load(tmp_path / "20000.h5").study_file()
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
    (tmp_path / "study.toml").write_text(text)
    assert np.isfinite(errors).all()
    np.testing.assert_array_equal(fs.run_study(tmp_path / "study.toml", workers=1)["error"], errors)


def test_waveforms_have_the_moments_of_their_mixtures():
    X, y = fs.Waveform().draw(20_000, seed=1)
    waves = {peak: np.maximum(6 - np.abs(np.arange(1, 22) - peak), 0) for peak in (7, 11, 15)}
    for k, (a, b) in enumerate([(11, 15), (11, 7), (15, 7)]):
        covariance = np.outer(waves[a] - waves[b], waves[a] - waves[b]) / 12 + np.eye(21)
        white = (X[y == k] - (waves[a] + waves[b]) / 2) @ np.linalg.inv(np.linalg.cholesky(covariance)).T
        assert np.abs(white.mean(axis=0)).max() < 4.5 / 20_000**0.5
        assert np.abs(np.cov(white.T) - np.eye(21)).max() < 4.5 * (2 / 20_000) ** 0.5
    np.testing.assert_array_equal(*(fs.Waveform().draw(7, replicates=count, seed=2)[0][1] for count in (2, 5)))


@pytest.mark.parametrize(
    "table",
    [
        'model = "waveform"',
        'model = "ringnorm"\nswap = [0.1, 0.2]',
        'model = "trunk"\np = [1, 4]',
        'model = "friedman:p=4"\ncase = [2, 5]',
        'model = "sparse:p=9,informative=2,delta=2,block=3"\nrho = [0, 0.5]',
    ],
)
def test_study_files_run_again_from_their_archive(table, tmp_path):
    (tmp_path / "a.toml").write_text(
        f'rules = ["naive-bayes"]\nsizes = [5]\nreplicates = 2\nseed = 1\n[source]\n{table}'
    )
    first = fs.run_study(tmp_path / "a.toml", out=tmp_path / "a.h5", workers=1)["error"]
    (tmp_path / "b.toml").write_text(fs.load(tmp_path / "a.h5").study_file())
    assert np.isfinite(first).sum() == (2 if "waveform" in table else 4)
    np.testing.assert_array_equal(fs.run_study(tmp_path / "b.toml", workers=1)["error"], first)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("friedman:case=7,p=6", "case"),
        ("friedman:case=1,p=5", "even"),
        ("sparse:p=5,informative=6,delta=1", "informative"),
        ("sparse:p=5,informative=1,delta=1,rho=0.5", "block is 1"),
        ("sparse:p=5,informative=1,delta=1,block=3,rho=-0.5", "not positive definite"),
        ("waveform:swap=0.1", "no options"),
        ("trunk", "p of trunk is missing"),
    ],
)
def test_bad_options(text, said):
    with pytest.raises(fs.InputError, match=said):
        source(text)
