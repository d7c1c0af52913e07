"""Fast Monte-Carlo studies of how well classifiers generalise from few examples."""

import importlib
from typing import TYPE_CHECKING

from fastslp._core.errors import FastslpWarning, InputError, NoFitWarning, OracleWarning, TableWarning, TheoryWarning
from fastslp._core.version import VERSION as __version__

if TYPE_CHECKING:
    from fastslp import estimators, rules, theory
    from fastslp.planning._plan import plan
    from fastslp.results._archive import load
    from fastslp.results._result import Result
    from fastslp.rules._fit import fit
    from fastslp.rules._hyperplanes import sample_hyperplanes
    from fastslp.sources._dataset import Dataset
    from fastslp.sources._gaussian import Gaussian
    from fastslp.sources._population import Population
    from fastslp.studies._curve import learning_curve
    from fastslp.studies._select import select_network
    from fastslp.studies._study_file import run_study
    from fastslp.studies._trajectory import trajectory
    from fastslp.studies._wishart import wishart_moments
    from fastslp.tables._table import read_table

__all__ = [
    "Dataset",
    "FastslpWarning",
    "Gaussian",
    "InputError",
    "NoFitWarning",
    "OracleWarning",
    "Population",
    "Result",
    "TableWarning",
    "TheoryWarning",
    "__version__",
    "estimators",
    "fit",
    "learning_curve",
    "load",
    "plan",
    "read_table",
    "rules",
    "run_study",
    "sample_hyperplanes",
    "select_network",
    "theory",
    "trajectory",
    "wishart_moments",
]

# Imported on first use, so that `fastslp --help` does not wait for Numba and pandas.
_SUBMODULES = ("estimators", "rules", "theory")
_HOMES = {
    "Dataset": "sources._dataset",
    "Gaussian": "sources._gaussian",
    "Population": "sources._population",
    "Result": "results._result",
    "fit": "rules._fit",
    "learning_curve": "studies._curve",
    "load": "results._archive",
    "plan": "planning._plan",
    "read_table": "tables._table",
    "run_study": "studies._study_file",
    "trajectory": "studies._trajectory",
    "wishart_moments": "studies._wishart",
    "sample_hyperplanes": "rules._hyperplanes",
    "select_network": "studies._select",
}


def __getattr__(name: str) -> object:
    if name in _SUBMODULES:
        return importlib.import_module(f"fastslp.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"fastslp.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'fastslp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
