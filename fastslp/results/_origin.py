"""What a result says of its source."""

from fastslp.results._result import Result


def is_table(result: Result) -> bool:
    return bool(result._sources[0]["kind"] == "table")


def source_title(result: Result) -> str:
    names = [str(source["name"]) for source in result._sources]
    name = names[0] if len(names) == 1 else ", ".join(dict.fromkeys(name.partition(":")[0] for name in names))
    return name if is_table(result) else f"Model {name}"
