"""Published samplers of z ~ N(0, I) given walls @ z > 0. Each is handed a start from that law, and needs no burn-in."""

import hopsy
import numpy as np
from tmg_hmc import TMGSampler


def _with_hopsy(walls, start, draws, proposal_for):
    order = len(start)
    problem = hopsy.Problem(-walls, np.zeros(len(walls)), hopsy.Gaussian(np.zeros(order), np.eye(order)))

    def run():
        chain = hopsy.MarkovChain(problem, proposal_for(problem), starting_point=start)
        return hopsy.sample(chain, hopsy.RandomNumberGenerator(1), draws)[1][0]

    return run


def with_billiard_mala(walls, start, draws):
    """hopsy's fastest here, once tuned: a step of 1 is over 20 times less efficient."""
    step = 1.1 * np.sqrt(len(start))  # The best of a scan at both sizes. A quarter more, and little is accepted.
    options = {"stepsize": step, "max_reflections": 1000, "starting_point": start}
    return _with_hopsy(walls, start, draws, lambda problem: hopsy.BilliardMALAProposal(problem, **options))


def with_truncated_gaussian(walls, start, draws):
    """What hopsy chooses by itself."""
    return _with_hopsy(walls, start, draws, lambda _: hopsy.TruncatedGaussianProposal)


def with_tmg_hmc(walls, start, draws):
    sampler = TMGSampler(np.zeros((len(start), 1)), np.eye(len(start)))
    for wall in walls:
        sampler.add_constraint(f=wall[:, None], sparse=False)

    def run():
        np.random.seed(1)  # It draws from NumPy's global generator.
        return sampler.sample(start, draws, burn_in=0)

    return run
