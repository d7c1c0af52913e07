"""For the docstrings' examples: pytest --doctest-modules fastslp"""

import numpy as np
import pytest

import fastslp as fs


@pytest.fixture(scope="session", autouse=True)
def usual_imports(doctest_namespace):
    doctest_namespace.update(fs=fs, np=np)
