from typing import Annotated

from typer import Option

from fastslp.cli._flags import RunningFlags, numbers
from fastslp.cli._studies import conduct


def gamma(
    p: Annotated[str, Option("--p", metavar="LIST", help="Dimensions, as 20 or 20,50.")],
    dof: Annotated[str, Option(metavar="LIST", help="Degrees of freedom, as 1,9,19.")],
    running: RunningFlags,
) -> None:
    """Moments of a Wishart matrix's eigenvalues, simulated and exact."""
    from fastslp.studies._wishart import Wishart

    conduct(Wishart(p=numbers("--p", p) or [], dof=numbers("--dof", dof) or []), running)
