"""The length of tasks, on a made-up clock."""

import numpy as np
import pytest

import fastslp as fs
from fastslp.engine._grid import Grid
from fastslp.engine._ledger import Ledger
from fastslp.engine._schedule import Schedule
from fastslp.engine._tasks import Outcome
from fastslp.studies._curve import Curve


def durations(replicates, fixed, each, *, compiling=0.0, noise=0.0):
    """Of the tasks of one cell, when a task costs `fixed` and then `each` for a replicate."""
    grid = Grid.single(Curve(fs.Gaussian.spherical(2, 1), rules=["max-margin"], sizes=[3]))
    schedule = Schedule(Ledger(grid, {"replicates": replicates}, 1, None, 1), None, 1, 0.1)
    random, found = np.random.default_rng(1), []
    while task := schedule.next_task():
        found.append((fixed + each * task.count) * random.uniform(1, 1 + noise))
        values = [{"status": np.ones(task.count, np.int8)}]
        schedule.accept(task, Outcome(values, found[-1] + compiling * (len(found) == 1)))
    assert schedule.progress == (replicates, replicates)
    return np.array(found)


@pytest.mark.parametrize("noise", [0, 0.5])
@pytest.mark.parametrize(("fixed", "each"), [(0.001, 0.001), (0.06, 0.005), (0.3, 0.005), (20, 0.1)])
def test_a_fixed_cost_is_spread_over_many_replicates(fixed, each, noise):
    tasks = len(durations(20_000, fixed, each, noise=noise))
    assert tasks * fixed < 0.25 * 20_000 * each


@pytest.mark.parametrize("compiling", [0, 30])
@pytest.mark.parametrize("each", [1e-4, 0.3, 60])
def test_a_task_takes_a_tenth_of_a_second_or_at_most_eight_replicates(each, compiling):
    tasks = durations(20_000, 0, each, compiling=compiling)
    assert np.median(tasks) > 0.09 and tasks.max() <= max(0.1, 8 * each)
