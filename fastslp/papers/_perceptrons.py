"""The training schedules of Raudys' section 5, as the text of rules."""

TARGETS_SCHEDULE = "The perceptron is a sigmoid unit on centred rows, from zero weights, with the step 10 * 1.0005^t."
MARGIN_SCHEDULE = "The perceptron is a sigmoid unit with targets 0/1 on centred rows, with the step 1.1^t."


def with_targets(targets: str, iterations: int, stop: str = "last") -> str:
    """Section 5.1."""
    return f"perceptron:activation=sigmoid,step=10,growth=1.0005,targets={targets},iterations={iterations},stop={stop}"


def widening_margin(init: float, options: str) -> str:
    """Section 5.2."""
    return f"perceptron:activation=sigmoid,step=1,growth=1.1,iterations=500,init={init:.4g},{options}"
