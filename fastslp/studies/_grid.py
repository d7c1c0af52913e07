"""A study at every point of its sweeps. A study without sweeps is a grid of one."""

from dataclasses import dataclass, field
from typing import Any

from fastslp.results._result import Label
from fastslp.studies._study import Study


@dataclass(frozen=True)
class Grid:
    studies: list[Study]  # In the order of the sweeps' labels, the last sweep changing fastest.
    options: dict[str, Any]  # As in a study file, with lists where they are swept.
    members: list[Label]
    sweeps: dict[str, list[Label]] = field(default_factory=dict)

    @classmethod
    def single(cls, study: Study) -> "Grid":
        return cls([study], resolved_options(study), study.members)

    @property
    def first(self) -> Study:
        return self.studies[0]

    def source_records(self) -> list[dict[str, Any]]:
        sources = {id(study.source): study.source for study in self.studies}.values()
        return [source._record() for source in sources if source is not None]


def resolved_options(study: Study) -> dict[str, Any]:
    source = {} if study.source is None else {"source": study.source._options()}
    return {"kind": study.kind, **study.options(), **source}
