"""Backtest of `fastslp.plan`: forecasts from small pilots against the error measured on the whole source.

    python bench/backtest_plan.py FOLDER_OR_TABLE_OR_MODEL ...

A table may carry reading options, as `wdbc.data,label=2,drop=1`. Rows with missing cells are left out, and so are
columns that are constant in the whole table, unless --keep-constant is given.
"""

import argparse
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import fastslp as fs
from fastslp.studies._source_text import make_source, parse_source

RULES = ["euclidean", "euclidean:transform=zscore", "fisher", "rda", "rda:transform=zscore"]
COLUMNS = ["source", "rule", "truth", "error", "low", "high", "unchanged", "needed", "size", "size_low", "size_high"]


def read(text, keep_constant=False):
    path, *options = text.split(",")
    if not Path(path).is_file():
        return make_source(parse_source(text))
    table = fs.read_table(path, drop_missing=True, **dict(option.split("=", 1) for option in options))
    kept = keep_constant | (np.ptp(table.X, axis=0) > 0)
    return fs.Dataset(table.X[:, kept], np.array(table.classes)[table.y], name=table.name)


def backtest(source, rules, *, pilot=25, size=100, pilots=100, seed=1, splits=None):
    """A row for each pilot and rule. The forecast is NaN where the rule gives none."""
    truth = fs.learning_curve(source, rules, [size], replicates=2000, seed=seed).summary().set_index("rule")["mean"]
    X, y = source.draw(pilot, replicates=pilots, seed=seed)
    anchor = 9 * pilot // 10
    # Only a model has a known limit, and so a true size that comes within 2 points of it.
    needed = dict.fromkeys(rules, np.nan)
    if isinstance(source, fs.Gaussian):
        needed = fs.plan(source, rules, replicates=200, seed=seed).summary().set_index("rule")["size"]
    rows = []
    for number, one in enumerate(X):
        plan = fs.plan(
            fs.Dataset(one, y), rules, sizes=[anchor, size], replicates=splits, seed=seed + number, workers=1
        )
        curve, sizes = plan.curve().set_index(["rule", "size"]), plan.summary().set_index("rule")
        for rule in rules:
            row = {"source": source.name, "rule": rule, "truth": truth[rule], "needed": needed[rule]}
            row |= sizes.loc[rule, ["size", "size_low", "size_high"]].to_dict()
            if (rule, size) in curve.index:
                row |= curve.loc[rule, size].to_dict() | {"unchanged": curve.loc[(rule, anchor), "error"]}
            rows.append(row)
    return pd.DataFrame(rows, columns=COLUMNS)


def score(rows):
    """In points and percent. `unchanged` is the mean miss of the pilot's cross-validated error itself."""
    given, sized = rows.dropna(subset=["truth", "error"]), rows.dropna(subset=["needed", "size"])
    miss = 100 * (given.error - given.truth)
    return pd.Series(
        {
            "pilots": len(rows),
            "no answer": len(rows) - len(given),
            "measured": 100 * rows.truth.mean(),
            "mean miss": miss.abs().mean(),
            "bias": miss.mean(),
            "held": 100 * given.truth.between(given.low, given.high).mean(),
            "width": 100 * (given.high - given.low).mean(),
            "unchanged": 100 * (given.unchanged - given.truth).abs().mean(),
            "sized": 100 * rows["size"].notna().mean(),
            "size held": 100 * sized.needed.between(sized.size_low, sized.size_high).mean(),
            "size in 2x": 100 * (sized["size"] / sized.needed).between(0.5, 2).mean(),
        }
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--rule", action="append", dest="rules")
    parser.add_argument("--pilot", type=int, default=25, help="rows per class of a pilot")
    parser.add_argument("--size", type=int, default=100, help="rows per class of the forecast")
    parser.add_argument("--pilots", type=int, default=100, help="pilots from each source")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep-constant", action="store_true")
    options = vars(parser.parse_args())
    texts, rules, keep_constant = options.pop("sources"), options.pop("rules") or RULES, options.pop("keep_constant")
    for category in (fs.NoFitWarning, fs.TableWarning):
        warnings.simplefilter("ignore", category)
    parts = []
    for text in texts:
        for one in sorted(map(str, Path(text).iterdir())) if Path(text).is_dir() else [text]:
            try:
                parts.append(backtest(read(one, keep_constant), rules, **options))
            except fs.InputError as error:
                print(f"Skipped {one}: {error}", file=sys.stderr)
    if not parts:
        sys.exit("No source could be used.")
    rows = pd.concat(parts, ignore_index=True)
    for keys in (["source", "rule"], ["rule"]):
        table = rows.groupby(keys, sort=False).apply(score, include_groups=False)
        print(
            table.astype({"pilots": int, "no answer": int}).dropna(axis=1, how="all").round(1).to_string(), end="\n\n"
        )


if __name__ == "__main__":
    main()
