import warnings

import pytest


@pytest.fixture
def save(tmp_path):
    def save(text, name="t.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.fixture
def said():
    """said(function, ...) gives the function's result and its warnings, as one text."""

    def said(function, *arguments, **options):
        with warnings.catch_warnings(record=True, action="always") as caught:
            result = function(*arguments, **options)
        return result, "\n".join(str(warning.message) for warning in caught)

    return said
