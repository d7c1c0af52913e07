"""Raudys' Table 1 as printed: kappa, the expected error over its limit, on spherical classes."""

import csv
from importlib import resources

P = 50
DELTAS = (1.68, 2.56, 3.76, 4.65, 5.5)
SIZES = (8, 12, 20, 30, 50, 100, 250, 500, 1000, 2500)

Cell = tuple[str, float, int]  # Rule, delta and size.


def printed_kappas() -> dict[Cell, str]:
    lines = resources.files(__package__).joinpath("table1.csv").read_text(encoding="utf-8").splitlines()
    return {(row["rule"], float(row["delta"]), int(row["size"])): row["kappa_printed"] for row in csv.DictReader(lines)}
