"""A perceptron study: centred rows, a sigmoid with targets 0 and 1, a fixed step."""

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import expit


def with_numpy(model, replicates, step, iterations):
    errors, n = [], 2 * model.size
    for X in model.blocks(replicates):
        mean = X.mean(axis=1, keepdims=True)
        rows = np.concatenate([X - mean, np.ones((len(X), n, 1))], axis=2)
        weights = np.zeros((len(X), model.p + 1, 1))
        for _ in range(iterations):
            output = expit(rows @ weights)
            weights += rows.mT @ (step / n * (model.y[:, None] - output) * output * (1 - output))
        errors.append(model.errors(weights[:, :-1, 0], (weights[:, -1:] - mean @ weights[:, :-1])[:, 0, 0]))
    return np.concatenate(errors)


def with_jax(model, replicates, step, iterations, form, batched, dtype):
    """Returns the function that runs the study, so that it compiles once.

    Which `form` is fastest depends on the shape and the precision, and XLA does not choose for itself.
    """
    n, targets = 2 * model.size, jnp.asarray(model.y, dtype)
    root, row_means = (jnp.asarray(one, dtype) for one in (model.root, model.row_means))

    def replicate(key):
        X = jax.random.normal(key, (n, model.p), dtype)
        X = (X if model.spherical else X @ root) + row_means
        mean = X.mean(axis=0)
        rows = jnp.concatenate([X - mean, jnp.ones((n, 1), dtype)], axis=1)

        def update(scores):
            output = jnp.tanh(scores / 2) / 2 + 0.5  # The sigmoid, as XLA computes it fastest.
            return step / n * (targets - output) * output * (1 - output)

        def descend(change, size):
            return jax.lax.fori_loop(0, iterations, lambda _, now: now + change(now), jnp.zeros(size, dtype))

        columns, gram = rows.T, rows @ rows.T
        if form == "rows":
            weights = descend(lambda w: update(rows @ w) @ rows, model.p + 1)
        elif form == "columns":
            weights = descend(lambda w: columns @ update(w @ columns), model.p + 1)
        else:
            weights = descend(lambda c: update(gram @ c if form == "Gram by rows" else c @ gram), n) @ rows
        w, bias = weights[:-1], weights[-1] - mean @ weights[:-1]
        scores = (model.means @ w + bias) / jnp.sqrt(w @ w if model.spherical else w @ model.covariance @ w)
        return jax.scipy.special.ndtr(scores * jnp.array([1, -1])).mean()

    study = jax.jit(jax.vmap(replicate) if batched else lambda keys: jax.lax.map(replicate, keys))
    return lambda: np.asarray(study(jax.random.split(jax.random.key(1), replicates)))
