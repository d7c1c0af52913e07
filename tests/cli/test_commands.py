import csv
import io
import json
import subprocess
import sys

import pytest

import fastslp as fs

SMALL = ("--rule", "euclidean", "--rule", "fisher", "--sizes", "5,15", "--replicates", 20, "--seed", 1)


def test_the_main_job_leaves_a_table_a_plot_and_an_archive(command, tmp_path):
    code, table, notes = command("curve", "C", *SMALL, "--out", "c.h5", "--plot", "c.png")
    assert code == 0
    assert table.split()[:8] == ["rule", "size", "balanced_error", "se", "sd", "valid", "theory", "theory_kind"]
    assert "Note: fisher at size 5: no fit" in notes and "euclidean is best" in notes
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")
    assert command("show", "c.h5")[1] == table
    assert command("curve", "C", *SMALL, "--out", "c.h5", "--plot", "c.png")[:2] == (0, table)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["c.h5", "c.png"]


@pytest.mark.filterwarnings("ignore::fastslp.NoFitWarning")
def test_formats_hold_the_summary_s_numbers(command):
    expected = fs.learning_curve(
        fs.Gaussian.named("C"), ["euclidean", "fisher"], [5, 15], replicates=20, seed=1
    ).summary()
    rows = json.loads(command("curve", "C", *SMALL, "--format", "json")[1])
    assert rows[0] == expected.iloc[0].to_dict()
    assert (rows[2]["mean"], rows[2]["valid"], rows[2]["theory_kind"]) == (None, 0, None)
    rows = list(csv.DictReader(io.StringIO(command("curve", "C", *SMALL, "--format", "csv")[1])))
    assert (float(rows[1]["mean"]), rows[2]["mean"]) == (expected["mean"][1], "")


def test_a_table_alone_is_enough(command, example_table):
    code, table, notes = command("curve", example_table, "--replicates", 3, "--format", "json")
    assert code == 0 and "569 rows and 30 features" in notes and "The seed is" in notes
    assert {14, 16, 19} <= {row["size"] for row in json.loads(table)}


def test_labels_stay_text(command, tmp_path):
    study = 'source = "C"\nsizes = [3]\nreplicates = 2\nrules = [{name = "euclidean", label = "=1+1\\u001b[2J"}]'
    (tmp_path / "s.toml").write_text(study)
    assert command("run", "s.toml", "--format", "csv")[1].splitlines()[1].startswith("'=1+1")
    assert "\x1b" not in command("run", "s.toml")[1]


@pytest.mark.parametrize(
    ("study", "quantity"),
    [
        (("curve", "C", *SMALL), "error"),
        (("trajectory", "C", "--reference", "euclidean", "--checkpoints", "1,9", "--replicates", 5), "angle"),
        (("gamma", "--p", 20, "--dof", "1,9,19", "--replicates", 50), "inverse"),
    ],
)
def test_every_study_can_be_shown_and_plotted(command, tmp_path, study, quantity):
    code, table, _ = command(*study, "--out", "a.h5", "--format", "json")
    assert code == 0 and json.loads(command("show", "a.h5", "--format", "json")[1]) == json.loads(table)
    assert (
        command("plot", "a.h5", "--out", "a.pdf")[0]
        == command("plot", "a.h5", "--out", "a.svg", "--quantity", quantity)[0]
        == 0
    )
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF") and "<svg" in (tmp_path / "a.svg").read_text()


def test_an_infinite_moment_is_not_null_in_json(command):
    row = json.loads(command("gamma", "--p", 20, "--dof", 19, "--replicates", 9, "--format", "json")[1])[0]
    assert (row["theory"], row["se"], row["converges"]) == ("inf", None, False)


def test_theory(command):
    rules = ("--rule", "euclidean", "--rule", "fisher", "--rule", "rda")
    _, table, notes = command("theory", "C", *rules, "--sizes", "5,25", "--quantiles", "0.9", "--format", "json")
    rows = json.loads(table)
    assert [rows[1]["theory"], rows[2]["theory"], rows[3]["theory"]] == [
        pytest.approx(0.03704, abs=5e-6),
        None,
        pytest.approx(0.04338, abs=5e-6),
    ]
    assert (
        rows[3]["kappa"] * rows[3]["limit"] == pytest.approx(rows[3]["theory"]) and rows[3]["q0.9"] > rows[3]["theory"]
    )
    assert rows[5]["best_ridge"] > 0 and rows[5]["theory"] < rows[1]["theory"]
    assert "delta = 4.65296" in notes and "cross at N = 28.55" in notes and "fisher at size 5" in notes


@pytest.mark.parametrize(("flag", "name"), [("--out", "mine.h5"), ("--plot", "mine.png")])
def test_other_files_are_not_overwritten(command, tmp_path, flag, name):
    (tmp_path / name).write_text("precious")
    code, table, error = command("curve", "C", *SMALL, flag, name)
    assert (code, table, (tmp_path / name).read_text()) == (2, "", "precious") and "--overwrite" in error
    assert command("curve", "C", *SMALL, flag, name, "--overwrite")[0] == 0
    assert (tmp_path / name).stat().st_size > 1000


@pytest.mark.parametrize("name", ["curve", "trajectory", "select", "fit"])
def test_the_input_is_never_overwritten(command, tmp_path, example_table, name):
    (tmp_path / "rows.data").write_bytes(example_table.read_bytes())
    code, _, error = command(name, "rows.data", "--out", "./rows.data", "--overwrite")
    assert code == 2 and "the input itself" in error
    assert (tmp_path / "rows.data").read_bytes() == example_table.read_bytes()


def test_shifted_columns_are_not_predicted_from(command, tmp_path):
    (tmp_path / "t.csv").write_text("u,v,kind\n0.5,1.5,a\n1.5,0.5,a\n7.5,8.5,b\n8.5,7.5,b\n")
    (tmp_path / "indexed.csv").write_text("0,0.5,1.5\n1,7.5,8.5\n")
    assert command("fit", "t.csv", "--rule", "euclidean", "--out", "m.h5")[0] == 0
    code, _, error = command("predict", "m.h5", "indexed.csv", "--no-header")
    assert code == 2 and "none of its classes" in error
    assert command("predict", "m.h5", "indexed.csv", "--no-header", "--drop", 1)[1].split()[3::2] == ["a", "b"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("curve", "C", "--rule", "fischer"), "did you mean 'fisher'"),
        (("curve", "C", "--sizes", "ten"), "Cannot read the size 'ten'"),
        (("curve", "C", "--label", "x"), "is a model"),
        (("curve", "C", "--out", "c.csv"), "--out writes HDF5"),
        (("curve", "C", "--replicates", "2.5"), "whole number"),
        (("curve", "C", "--plot", "c.bmp"), ".png, .svg or .pdf"),
        (("curve", "sperical:p=5,delta=3.5"), "spherical"),
        (("curve", "spherical:p=5"), "delta"),
        (("curve", "spherical:p=5,delta=x"), "give a number"),
        (("curve", "missing.csv"), "missing.csv"),
        (("trajectory", "C", "--checkpoints", "1,x"), "whole numbers"),
        (("theory", "C", "--method", "guess"), "Unknown method"),
        (("show", "missing.h5"), "Cannot read"),
    ],
)
def test_bad_input_gets_one_sentence(command, arguments, message):
    code, table, error = command(*arguments)
    assert (code, table) == (2, "")
    assert message in error and error.count("\n") == 1


def test_help_imports_nothing_heavy():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "fastslp", "--help"], capture_output=True, text=True
    )
    assert "curve" in imports.stdout
    imported = {line.split("|")[-1].strip() for line in imports.stderr.splitlines()}
    assert "typer" in imported and not imported & {"numba", "scipy", "h5py", "pandas", "matplotlib", "sklearn"}
