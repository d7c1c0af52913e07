import copy
import random
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from processes import DATA, MODEL, STUDIES, assert_same, study

import fastslp as fs
from fastslp.studies._study_file import prepare

TABLE = str(DATA / "breast-cancer.csv")
SMALL = {"source": MODEL, "rules": ["euclidean"], "sizes": [5], "replicates": 4, "seed": 1}
PERCEPTRON = {"name": "perceptron", "iterations": 5}


def run_text(text, folder, **running):
    (folder / "study.toml").write_text(text, encoding="utf-8")
    return fs.run_study(folder / "study.toml", **running)


def assert_given_back(asked, folder):
    """The archive's study file gives the same result, and the archive takes it for its own study."""
    out = folder / "a.h5"
    result = fs.run_study(asked, out=out)
    before, text = out.read_bytes(), fs.load(out).study_file()
    again = run_text(text, folder)
    assert_same(again, result)
    assert list(again.axes("status")) == list(result.axes("status")) and again.study_file() == text
    run_text(text, folder, out=out)
    assert out.read_bytes() == before
    out.unlink()
    return result


@pytest.mark.parametrize("path", sorted(DATA.glob("*.toml")), ids=lambda path: path.name)
def test_the_examples_run(path, command):
    assert command("run", path, "--replicates", 7, "--out", "a.h5", "--plot", "a.svg")[0] == 0
    assert (fs.load("a.h5")["status"] == 1).all() and fs.load("a.h5")["status"].shape[-1] == 7


@pytest.mark.filterwarnings("ignore:.*still falling", "ignore::fastslp.TheoryWarning")
@pytest.mark.parametrize("kind", STUDIES)
def test_every_kind_is_given_back(kind, tmp_path):
    assert_given_back(study(kind) | {"replicates": 3}, tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 2**128 - 1},
        {"target_se": 0.01, "replicates": 300},
        {"source": {"means": [[0, 0.1], [1 / 3, 2]], "covariance": [[2, 0.3], [0.3, 1]]}},
        {"source": {"means": [[0, 0], [1, 2]], "covariance": [1, 3], "swap": [0, 0.2]}},
        {"source": {"means": [[0], [1]], "covariance": [[[1]], [[2]]], "outliers": 0.1, "scale": 3}},
        {"source": {"table": TABLE, "label": "diagnosis", "drop": ["mean_radius", 3]}, "keep": ["weights"]},
        {"source": {"model": ["C", "D1"]}},
        {"source": {"model": "spherical", "delta": [2, 1.5], "p": [3, 2]}, "keep": ["weights"]},
        {"rules": [{"name": "euclidean", "label": 'a "b"\n\\ é'}]},
    ],
    ids=str,
)
def test_an_archive_gives_its_study_back(change, tmp_path):
    assert_given_back(SMALL | change, tmp_path)


@pytest.mark.filterwarnings("ignore:.*still falling", "ignore::fastslp.NoFitWarning")
@pytest.mark.parametrize(
    ("asked", "place"),
    [
        ({"source": MODEL | {"p": [4, 2, 7]}, "keep": ["weights"]}, ("source", "p")),
        ({"source": MODEL | {"outliers": [0, 0.3], "scale": 5}}, ("source", "outliers")),
        ({"rules": [PERCEPTRON | {"activation": ["tanh", "sigmoid"]}]}, ("rules", 0, "activation")),
        ({"rules": [PERCEPTRON | {"targets": ["limiting", "-0.5/0.5"]}]}, ("rules", 0, "targets")),
        ({"rules": [PERCEPTRON | {"targets": [[-0.9, 0.9], [-0.5, 0.5]]}]}, ("rules", 0, "targets")),
        ({"rules": [PERCEPTRON | {"targets": [-0.9, 0.9], "step": [0.1, "auto"]}]}, ("rules", 0, "step")),
        ({"rules": [PERCEPTRON | {"stop": "margin", "margin": [0.1, 0.2]}]}, ("rules", 0, "margin")),
        ({"kind": "trajectory", "rules": [PERCEPTRON | {"iterations": [12, 3]}]}, ("rules", 0, "iterations")),
        ({"kind": "trajectory", "rules": [PERCEPTRON], "checkpoints": [[2, 5], [1, 2]]}, ("checkpoints",)),
        (study("select") | {"optimiser": ["rprop", "gradient"]}, ("optimiser",)),
        (study("select") | {"targets": ["0.1/0.9", "0.3/0.7"]}, ("targets",)),
    ],
    ids=lambda value: value[-1] if isinstance(value, tuple) else "",
)
def test_each_point_of_a_sweep_is_the_plain_study(asked, place, tmp_path):
    asked = {key: value for key, value in (SMALL | asked).items() if key != "rules" or asked.get("kind") != "select"}
    swept = assert_given_back(asked, tmp_path)
    assert next(iter(swept.axes("error"))) == place[-1]
    table = plain = copy.deepcopy(asked)
    for key in place[:-1]:
        table = table[key]
    for point, value in enumerate(table[place[-1]]):
        table[place[-1]] = value
        alone = fs.run_study(plain)
        for name in set(alone) - {"note"}:
            own = list(alone.axes(name).items())[1:]  # A swept rule has another label.
            places = [[list(swept.axes(name)[axis]).index(label) for label in labels] for axis, labels in own]
            np.testing.assert_array_equal(swept[name][point, 0][np.ix_(*places)], alone[name][0], err_msg=name)


def test_an_axis_gives_way_to_a_quantity_of_its_name(tmp_path):
    result = assert_given_back(SMALL | {"rules": [{"name": "rda", "ridge": ["auto", 1]}]}, tmp_path)
    assert result.axes("ridge")["swept_ridge"] == ["auto", 1]


@pytest.mark.filterwarnings("ignore:.*did not reach")
def test_a_file_as_people_type_it(tmp_path):
    text = """\ufeff# From a Windows editor.
rules = "euclidean"
sizes = 1e1
replicates = 2e2
target-se = 0.001
seed = "7"
out = "result.h5"
[source]
model = "Spherical:p=5"
delta = 2
""".replace("\n", "\r\n")
    expected = fs.learning_curve(
        fs.Gaussian.spherical(5, 2), ["euclidean"], [10], replicates=200, target_se=1e-3, seed=7
    )
    assert_same(run_text(text, tmp_path), expected)
    assert_same(fs.load(tmp_path / "result.h5"), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('source = "C"\nsize = [5]', "top of the study: 'size' .did you mean 'sizes'"),
        ('[source]\nmodel = "C"\n\nsizes = [5]', "sizes is inside the table source; move it above"),
        ('source = "C"\n[[rules]]\nname = "fisher"\nseed = 1', "seed is inside the table rules"),
        ('source = {model = "spherical", p = 5, detla = 2}', "In source: .*did you mean 'delta'"),
        ('source = {model = "spherical", p = 5}', "In source: The option delta of spherical is missing"),
        ('source = {model = "spherical:p=3", p = 5}', "p is given twice"),
        ('source = "C"\nrules = ["fisher", {name = "rda", rigde = 1}]', "In entry 2 of rules: .*'ridge'"),
        ('source = "C"\nrules = [{name = "rda", ridge = [1, 1.0]}]', "swept ridge 1.0 is given twice"),
        ('source = "C"\nrules = [{name = "rda", ridge = []}]', "ridge is empty"),
        ('source = ["C", "D1"]', "to sweep, list its model"),
        ('source = "C"\nkind = "curves"', "did you mean 'curve'"),
        ('source = "C"\nkind = "select"\niteration = 5', "did you mean 'iterations'"),
        ('source = "C"\nreplicates = 2.5', "replicates is 2.5"),
        ('source = "C"\nworkers = "all"', "workers is 'all'"),
        ('source = "C"\nout = 5', "out is 5"),
        ('source = "C"\ntarget-se = 1\ntarget_se = 2', "given twice"),
        ("source = C", "not valid TOML.*line 1"),
        ("", "source of a curve study is missing"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
        pytest.param("a = " + "9" * 5000, "not valid TOML", id="long"),
        pytest.param(
            tomli_w.dumps({"source": {"model": "spherical", "p": [*range(1, 102)], "delta": [*range(100)]}}),
            "10,100 points",
            id="huge",
        ),
    ],
)
def test_a_mistake_is_reported_with_its_place(text, message, tmp_path):
    with pytest.raises(fs.InputError, match=f"study.toml.*{message}"):
        run_text(text, tmp_path)


def test_random_studies_are_given_back(tmp_path):
    chance = random.Random(1)

    def table(**choices):
        """Each option is one of its values or a sweep of two, and they come in any order."""
        items = [
            (key, chance.choice([values[0], values[1], chance.sample(values, 2)])) for key, values in choices.items()
        ]
        return dict(chance.sample(items, len(items)))

    for _ in range(12):
        source = table(p=[2, 3, 9], delta=[chance.random(), 2], swap=[0, 0.1]) | {"model": "spherical"}
        rule = table(iterations=[1, 4], activation=["tanh", "sigmoid", "linear"]) | {"name": "perceptron"}
        asked = {"kind": chance.choice(["curve", "trajectory"]), "source": source, "rules": [rule]}
        asked |= {"sizes": chance.sample([2, 7, "3+5"], 2), "seed": chance.getrandbits(chance.choice([1, 64, 128]))}
        assert_given_back(asked | {"replicates": chance.randint(1, 4)}, tmp_path)


def test_any_value_in_any_place_is_taken_or_refused_plainly():
    odd = tomllib.loads(
        'a = [true, -1, 0, 0.5, nan, inf, 1e300, "", "x", [], [[]], [1, "a"], [{}], {}, {a = 1}, 2020-01-01]'
    )
    bases = [
        *(study(kind) | {"seed": 1} for kind in STUDIES),
        *(tomllib.loads(p.read_text()) for p in DATA.glob("[sc]*.toml")),
    ]
    bases += [
        SMALL | {"rules": [PERCEPTRON | {"targets": "-1/1", "label": "a"}], "kind": "trajectory", "checkpoints": [1]}
    ]
    bases += [SMALL | {"source": {"means": [[0], [1]], "covariance": [1], "swap": 0.1}}]
    faults = []
    for base in map(copy.deepcopy, bases):
        tables = [base, base.get("source"), *base.get("rules", [])]
        for table in (table for table in tables if isinstance(table, dict)):
            for key, right in list(table.items()):
                for table[key] in odd["a"]:
                    try:
                        prepare(base, {})
                    except fs.InputError:
                        pass
                    except Exception as error:
                        faults.append((key, table[key], error))
                table[key] = right
    assert not faults


def test_a_file_that_cannot_be_read(tmp_path):
    (tmp_path / "wide.toml").write_text('source = "C"', encoding="utf-16")
    for name, message in [("missing.toml", "No such file"), ("wide.toml", "not UTF-8"), (".", "Cannot read")]:
        with pytest.raises(fs.InputError, match=message):
            fs.run_study(Path(tmp_path, name))
