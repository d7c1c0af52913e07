"""Prints the dependencies, with those of the extras that are named, each held at its lower bound."""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = [requirement for name in sys.argv[1:] for requirement in project["optional-dependencies"][name]]
for requirement in project["dependencies"] + extras:
    if ">=" not in requirement:
        sys.exit(f"{requirement} has no lower bound.")
    print(requirement.replace(">=", "=="))
