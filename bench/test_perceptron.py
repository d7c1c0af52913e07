import pytest
from peers import perceptron
from peers.gaussian import Model
from racing import Side, assert_agree

import fastslp as fs

STEP, ITERATIONS = 1.0, 500
RULE = fs.rules.Perceptron(activation="sigmoid", step=STEP, iterations=ITERATIONS)


@pytest.mark.parametrize(("size", "p", "few"), [(14, 20, 512), (80, 20, 128), (100, 100, 32), (100, 200, 16)])
def test_perceptron(race, size, p, few):
    source = fs.Gaussian.named("C") if p == 20 else fs.Gaussian.spherical(p, 3.76)
    model, many = Model(source, size), 16 * few
    ours = Side(lambda: fs.learning_curve(source, [RULE], [size], replicates=many, seed=1, workers=1)["error"], many)
    peers = {
        "JAX, vmap": Side(perceptron.with_jax(model, few, STEP, ITERATIONS, batched=True), few),
        "JAX, lax.map": Side(perceptron.with_jax(model, few, STEP, ITERATIONS, batched=False), few),
        "NumPy": Side(lambda: perceptron.with_numpy(model, few, STEP, ITERATIONS), few),
    }
    n = 2 * size
    flops = ITERATIONS * 2 * n * min(n, 2 * p)  # By the Gram matrix or by the rows, whichever takes fewer.
    job = f"Perceptron, N = {size}, p = {p}"
    assert_agree(*race(job, ours, peers, target=2 if size == 14 else 1.5, flops=flops, family="Perceptron (aim 2.5)"))
