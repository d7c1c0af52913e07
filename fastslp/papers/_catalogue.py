"""The experiments, in the papers' order. Each has a module with `run(setting) -> Findings`."""

from collections.abc import Sequence
from typing import NamedTuple

from fastslp._core.errors import unknown

RAUDYS, CHILINGARYAN = "Raudys (1998)", "Chilingaryan and Vardanyan"
SEED = 1


class Experiment(NamedTuple):
    name: str
    place: str
    title: str
    paper: str = RAUDYS
    parts: tuple[str, ...] = ()  # Of an experiment with several figures.

    @property
    def module(self) -> str:
        return f"fastslp.papers._{self.name.replace('-', '_')}"

    @property
    def figures(self) -> list[str]:
        return [f"{self.name}-{part}" for part in self.parts] or [self.name]


EXPERIMENTS = (
    Experiment("fig1", "Fig 1", "The Euclidean rule's effective dimensionality"),
    Experiment("worked-numbers", "Sections 3.1, 3.2", "The worked numbers of Eqs 5 and 6"),
    Experiment("fig2", "Fig 2", "The scissors effect, and the pseudo-Fisher peak"),
    Experiment("gamma", "Section 3.3", "The spread of a Wishart matrix's inverse eigenvalues"),
    Experiment("fig3", "Fig 3", "Two segments: one row per class is enough"),
    Experiment("table1", "Table 1", "What a finite learning set costs four rules"),
    Experiment("exponents", "Section 4.1", "The exponents of the learning curves"),
    Experiment("fig4", "Fig 4", "A wider margin lowers the error"),
    Experiment("fig5", "Fig 5", "The targets decide where training leads"),
    Experiment("fig6", "Fig 6", "The perceptron beside the statistical rules"),
    Experiment("whitening", "Section 5.1", "The easy model D1, the hard model D2, and whitening"),
    Experiment("fig7", "Fig 7", "A zero start and a random start"),
    Experiment("fig8", "Fig 8", "Margins and starts, against dimensionality"),
    Experiment("past-fisher", "Section 6", "Training past Fisher's rule, with anti-regularisation"),
    Experiment(
        "networks", "Figs 1 to 4", "Stopping and choosing a network", CHILINGARYAN, ("fig1", "fig2", "fig3", "fig4")
    ),
)


def chosen(names: Sequence[str]) -> list[Experiment]:
    """All of them if none is named."""
    known = [experiment.name for experiment in EXPERIMENTS]
    for name in names:
        if name not in known:
            raise unknown("experiment", name, known)
    return [experiment for experiment in EXPERIMENTS if not names or experiment.name in names]
