"""Fitted models, as the estimators and the commands `fit` and `predict` share them. Classes are numbered from 0."""

import itertools
from typing import NamedTuple

import numpy as np

from fastslp._core.arrays import Floats, Integers
from fastslp._core.errors import InputError
from fastslp.networks._fit import Network, code_distances, fit_network
from fastslp.networks._options import Training
from fastslp.rules._fit import as_sets, fit_own_sets
from fastslp.rules._perceptron import Perceptron
from fastslp.rules._rule import Rule
from fastslp.rules._text import as_rule
from fastslp_kernels.base import status


class Linear(NamedTuple):
    """A hyperplane for each pair of classes, in the order of `pairs_of`."""

    weights: Floats  # [pair, p]
    bias: Floats  # [pair]


class NetworkRecipe(NamedTuple):
    hidden: int
    training: Training

    def __str__(self) -> str:
        return f"a network of {self.hidden} hidden unit{'s' * (self.hidden != 1)}"


Model = Linear | Network
Recipe = Rule | NetworkRecipe


def pairs_of(classes: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(classes), 2))


def model_rule(given: str | Rule) -> Rule:
    """The rule as a model uses it: with equal priors, unless the perceptron's `balance` was turned off by name."""
    rule = as_rule(given)
    if rule._is_oracle:
        raise InputError(f"{rule} is an oracle: it needs the true error, which only a study knows; use another option.")
    if isinstance(rule, Perceptron) and "balance" not in rule.model_fields_set:
        return rule.model_copy(update={"balance": True})
    return rule


def linear_model(rule: Rule, X: Floats, y: Integers, seed: int) -> tuple[Linear, dict[str, float]]:
    """The hyperplanes, and the rule's further numbers, averaged over the pairs. Raises if there is no fit."""
    sets = as_sets(X, y, seed)[0]
    planes = fit_own_sets(rule, sets)
    if planes.status[0] != status.DONE:
        reason = rule._reason(planes.status[0], sets.counts, sets.p)
        raise InputError(f"{rule} has no fit to {sets.n} rows of {sets.p} feature(s): {reason}.")
    model = Linear(planes.weights[0, -1, :, : sets.p].copy(), planes.bias[0, -1].copy())
    return model, {name: float(values[0]) for name, values in planes.extras.items()}


def network_model(hidden: int, training: Training, X: Floats, y: Integers, seed: int) -> Network:
    """Raises if there is no fit."""
    if (X[0] == X).all():
        raise InputError("The network has no fit, as all the rows are the same; give a feature that varies.")
    return fit_network(X, y, hidden, training, seed)


def decisions(model: Model, X: Floats, classes: int) -> Floats:
    """For two classes [row], positive for the second. For more, [row, class], largest for the class predicted."""
    if isinstance(model, Network):
        distances = code_distances(model, X)
        return distances[:, 0] - distances[:, 1] if classes == 2 else -distances
    if classes == 2:
        return np.asarray(X @ model.weights[0] + model.bias[0])
    wins, distances, whole = np.zeros((classes, len(X))), np.zeros((classes, len(X))), np.zeros(len(X))
    for (a, b), weights, bias in zip(pairs_of(classes), *model, strict=True):
        distance = (X @ weights + bias) / np.hypot.reduce(np.abs(weights))
        wins[a] += distance <= 0
        wins[b] += distance > 0
        distances[a] -= distance
        distances[b] += distance
        whole += np.abs(distance)
    # Within a third of a vote, so that distances only break ties, and do so in any units.
    return np.asarray(wins + distances / (3 * np.where(whole > 0, whole, 1))).T


def decided(scores: Floats) -> Integers:
    """The class of each row, from its `decisions`."""
    return np.asarray(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1), np.int64)
