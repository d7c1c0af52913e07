"""Formulas and integrals for the error of a rule on two Gaussian classes. Nothing here draws a learning set."""

from fastslp.theory._prediction import NoFormula
from fastslp.theory._quantile import error_quantile
from fastslp.theory._searches import best_ridge, crossing
from fastslp.theory._values import acceptance, expected_error, kappa, limit, separability_limit, separable_rows
from fastslp.theory._wishart import gamma, wishart_moment

__all__ = [
    "NoFormula",
    "acceptance",
    "best_ridge",
    "crossing",
    "error_quantile",
    "expected_error",
    "gamma",
    "kappa",
    "limit",
    "separability_limit",
    "separable_rows",
    "wishart_moment",
]
