"""The latest findings of each experiment in a folder, so that running a few keeps the others in the report."""

import base64
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from fastslp._core.version import VERSION
from fastslp.papers._claims import Claim
from fastslp.papers._experiment import Findings, Setting


class Judged(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="strings")

    claim: str
    printed: str
    allowance: str
    ours: float
    se: float
    verdict: str
    reason: str

    @classmethod
    def of(cls, claim: Claim) -> "Judged":
        said = {"claim": claim.text, "printed": claim.printed, "allowance": claim.allowance}
        return cls(**said, ours=claim.ours.mean, se=claim.ours.se, verdict=claim.verdict, reason=claim.reason)


class Section(BaseModel):
    quick: bool
    seed: int
    version: str
    method: str
    notes: list[str]
    claims: list[Judged]
    images: list[str]  # PNG, in base 64.

    @classmethod
    def of(cls, setting: Setting, findings: Findings, notes: list[str], images: list[bytes]) -> "Section":
        return cls(
            quick=setting.quick,
            seed=setting.seed,
            version=VERSION,
            method=findings.method,
            notes=notes,
            claims=[Judged.of(claim) for claim in findings.claims],
            images=[base64.b64encode(image).decode() for image in images],
        )


class Record(BaseModel):
    format: Literal["fastslp findings 1"]
    sections: dict[str, Section]

    @classmethod
    def empty(cls) -> "Record":
        return cls(format="fastslp findings 1", sections={})

    @classmethod
    def read(cls, path: Path) -> "Record | None":
        """None if the file is absent, or holds something else."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            return None
