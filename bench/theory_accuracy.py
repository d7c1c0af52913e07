"""How far the approximate formulas for convex rules and the perceptron's path miss simulation, and what they cost.

python bench/theory_accuracy.py takes about a minute. docs/mathematics.md reports it.
"""

import time
import warnings

import numpy as np
import pandas as pd

import fastslp as fs
from fastslp.theory._expected import predict
from fastslp.theory._path import follow
from fastslp.theory._problem import Problem

MODELS = [
    fs.Gaussian.spherical(p=100, delta=3),
    fs.Gaussian.autoregressive(p=60, delta=2, rho=0.5),
    fs.Gaussian.named("C"),
    fs.Gaussian.spherical(p=3, delta=2),
]
REPLICATES = {(5, 5): 3000, (15, 15): 2000, (20, 60): 1000, (50, 50): 1000}
CONVEX = ["logistic", "logistic:ridge=30", "logistic:ridge=0", "svm", "svm:cost=0.03", "max-margin"]
PERCEPTRONS = [
    "perceptron",
    "perceptron:activation=linear,decay=0.02",
    "perceptron:activation=sigmoid,targets=0.1/0.9,step=0.5,growth=1.01",
]
ITERATIONS = [2, 5, 20, 100]


def compared(found, errors):
    mean, se = np.nanmean(errors), np.nanstd(errors) / np.sqrt(np.isfinite(errors).sum())
    return {"warned": bool(found.note), "miss": 100 * abs(found.error / mean - 1), "se": 100 * se / mean}


def convex_cells(model, counts, replicates):
    for rule in CONVEX:
        started = time.process_time()
        try:
            found = predict(model, rule, counts)
        except fs.theory.NoFormula:
            continue
        cell = {"family": "convex", "seconds": time.process_time() - started}
        yield cell | compared(found, fs.learning_curve(model, [rule], [counts], replicates=replicates, seed=1)["error"])


def path_cells(model, counts, replicates):
    result = fs.trajectory(model, PERCEPTRONS, [counts], checkpoints=ITERATIONS, replicates=replicates, seed=1)
    for rule, simulated in zip(PERCEPTRONS, result["error"][:, 0], strict=True):
        started = time.process_time()
        path = follow(Problem.of(model, rule), counts, ITERATIONS[-1])
        cell = {"family": "perceptron", "seconds": time.process_time() - started}
        for iteration, errors in zip(ITERATIONS, simulated, strict=True):
            try:
                yield cell | compared(path.at(iteration), errors)
            except fs.theory.NoFormula:
                continue


if __name__ == "__main__":
    warnings.simplefilter("ignore", fs.FastslpWarning)
    cells = pd.DataFrame(
        {"model": model.name} | cell
        for model in MODELS
        for counts, replicates in REPLICATES.items()
        for family in (convex_cells, path_cells)
        for cell in family(model, counts, replicates)
    )
    print("The miss and the simulation's standard error are percentages of the simulated error.")
    for keys in (["family", "warned"], ["family", "model"]):
        columns = {"miss": ["count", "median", "max"], "se": "median", "seconds": "median"}
        print(cells.groupby(keys).agg(columns).round(2).to_string(), end="\n\n")
