"""Batch training of a p:h:1 network of logistic units on squared error."""

import warnings

import jax
import jax.numpy as jnp
import numpy as np
from sklearn.neural_network import MLPRegressor


@jax.custom_jvp
def sigmoid(x):
    """A tenth faster than JAX's own."""
    return jnp.tanh(x / 2) / 2 + 0.5


sigmoid.defjvps(lambda change, value, _: change * value * (1 - value))


def with_jax(X, targets, start, hidden, step, iterations, layout, dtype):
    """iRprop- in one compiled loop. Returns the function that trains, and gives the last mean squared error."""
    p = X.shape[1]

    def loss(weights, X, targets):
        first, second = weights[: hidden * (p + 1)].reshape(hidden, p + 1), weights[hidden * (p + 1) :]
        if layout == "rows":
            scores = sigmoid(X @ first[:, :p].T + first[:, p]) @ second[:-1]
        elif layout == "columns":
            scores = second[:-1] @ sigmoid(first[:, :p] @ X + first[:, p:])
        else:  # Without matrix products, which XLA does not fuse with their neighbours.
            units = sigmoid(sum(first[:, i, None] * X[i] for i in range(p)) + first[:, p:])
            scores = sum(second[j] * units[j] for j in range(hidden))
        return jnp.mean((sigmoid(scores + second[-1]) - targets) ** 2)

    @jax.jit
    def train(weights, X, targets):
        def iterate(_, state):
            weights, previous, steps = state
            slope = jax.grad(loss)(weights, X, targets)
            agreement = slope * previous
            steps = jnp.clip(steps * jnp.where(agreement > 0, 1.2, jnp.where(agreement < 0, 0.5, 1.0)), 1e-6, 50.0)
            slope = jnp.where(agreement < 0, 0.0, slope)
            return weights - jnp.sign(slope) * steps, slope, steps

        state = weights, jnp.zeros_like(weights), jnp.full_like(weights, step)
        return loss(jax.lax.fori_loop(0, iterations, iterate, state)[0], X, targets)

    arrays = [jnp.asarray(values, dtype) for values in (start, X if layout == "rows" else X.T, targets)]
    return lambda: float(train(*arrays))


def with_scikit_learn(X, targets, hidden, iterations):
    """It has neither iRprop- nor a logistic output on squared error. Whole-batch momentum is its cheapest iteration."""
    options = {"solver": "sgd", "batch_size": len(X), "shuffle": False, "learning_rate_init": 0.1, "alpha": 0}
    model = MLPRegressor(
        hidden_layer_sizes=[hidden], activation="logistic", max_iter=iterations, n_iter_no_change=iterations, **options
    )
    with warnings.catch_warnings(action="ignore"):
        model.set_params(random_state=1).fit(X, targets)
    assert model.n_iter_ == iterations
    return np.mean((model.predict(X) - targets) ** 2)
