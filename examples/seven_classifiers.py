"""The perceptron passes the statistical classifiers as it trains. Writes seven-classifiers.png.

No one run passes them all, so there is a column for each regime. The upper row is the angle between the perceptron's
weights and each classifier's, fitted to the same set: where it falls to zero, the perceptron is that classifier. The
lower row is the true error. `robust` and `min-error` are approached only in kind, and `pseudo-fisher` never.
"""

from matplotlib import pyplot

import fastslp as fs

C = fs.Gaussian.named("C")
SWAPPED = fs.Gaussian.spherical(p=10, delta=3.76).contaminated(swap=0.1)
REGIMES = [
    (
        "A linear unit: Euclidean, ridge, then Fisher\nmodel C, N = 25",
        (C, "perceptron:activation=linear,step=0.01,iterations=10000", 25),
        ["euclidean", "rda:ridge=10", "rda:ridge=1", "fisher"],
    ),
    (
        "Limiting targets: on to the widest margin\nmodel C, N = 14, separable",
        (C, "perceptron:activation=sigmoid,step=0.1,growth=1.1,iterations=10000", 14),
        ["euclidean", "rda:ridge=10", "max-margin"],
    ),
    (
        "Limiting targets: towards robust, min-error\nspherical, p = 10, N = 100, 10% mislabelled",
        (SWAPPED, "perceptron:activation=sigmoid,step=0.1,growth=1.02,guard=on,iterations=10000", 100),
        ["euclidean", "fisher", "robust", "min-error"],
    ),
]

figure, panels = pyplot.subplots(2, 3, figsize=(13, 7), sharex=True, layout="constrained")
for (title, (source, perceptron, size), references), (upper, lower) in zip(REGIMES, panels.T, strict=True):
    result = fs.trajectory(source, [perceptron], [size], references=references, replicates=200, seed=1)
    result.plot(upper, quantity="angle").set(xlabel="", ylim=(-1, 50))
    upper.get_legend().remove()
    result.plot(lower).set_title("", loc="left")
    lower.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=3, frameon=False, columnspacing=1)
    upper.set_title(title, loc="left", fontsize=11)
for panel in panels[:, 1:].flat:
    panel.set_ylabel("")
panels[0, 0].set_ylabel("Angle to each rule (degrees; quartiles)")
figure.savefig("seven-classifiers.png", dpi=110)
