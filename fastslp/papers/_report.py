"""The report as one page that needs no other file, and its claims as CSV."""

import csv
import io
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from html import escape
from importlib import resources
from string import Template

from fastslp.papers import _claims
from fastslp.papers._catalogue import EXPERIMENTS, Experiment
from fastslp.papers._record import Judged, Section

COLUMNS = ("experiment", "claim", "printed", "ours", "se", "verdict")
# How each file starts, by which a later run knows it for its own.
CSV_OPENING = ",".join(COLUMNS) + "\n"
PAGE_OPENING = "<!doctype html>\n<!-- fastslp reproduce -->\n"
LONGEST_TABLE = 30  # Past this, only the differences are shown unfolded.

Sections = Mapping[str, Section]


def tally(claims: Iterable[Judged]) -> dict[str, int]:
    counts = Counter(claim.verdict for claim in claims)
    return {verdict: counts[verdict] for verdict in _claims.VERDICTS}


def claims_csv(sections: Sections) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for experiment, section in _in_order(sections):
        for one in section.claims:
            numbers = ("" if math.isnan(value) else f"{value:.6g}" for value in (one.ours, one.se))
            writer.writerow([experiment.name, one.claim, one.printed, *numbers, one.verdict])
    return CSV_OPENING + text.getvalue()


def page(sections: Sections) -> str:
    template = Template(resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    present = _in_order(sections)
    return PAGE_OPENING + template.substitute(
        caveats=_caveats(sections),
        overview=_overview(present),
        total=_counts(claim for _, section in present for claim in section.claims),
        sections="\n".join(_section(experiment, section) for experiment, section in present),
        standard_errors=_claims.STANDARD_ERRORS,
        resolution=f"{_claims.RESOLUTION:.0%}",
        close=f"{_claims.CLOSE:.0%}",
        much=_claims.MUCH,
    )


def _in_order(sections: Sections) -> list[tuple[Experiment, Section]]:
    return [(experiment, sections[experiment.name]) for experiment in EXPERIMENTS if experiment.name in sections]


def _caveats(sections: Sections) -> str:
    sentences = []
    if missing := [experiment.name for experiment in EXPERIMENTS if experiment.name not in sections]:
        sentences.append(f"Not run in this folder: {', '.join(missing)}.")
    if quick := sum(section.quick for section in sections.values()):
        which = "This is a quick run" if quick == len(sections) else "Some experiments come from a quick run"
        sentences.append(f"{which}, with few replicates. Without --quick, more claims can be decided.")
    return "".join(f'<p class="caveat">{escape(sentence)}</p>' for sentence in sentences)


def _counts(claims: Iterable[Judged]) -> str:
    return "".join(f'<td class="number">{count}</td>' for count in tally(claims).values())


def _mode(section: Section) -> str:
    return "quick" if section.quick else "full"


def _overview(present: list[tuple[Experiment, Section]]) -> str:
    rows = []
    for paper, own in itertools.groupby(present, lambda pair: pair[0].paper):
        rows += [f'<tr><th class="paper" colspan="7">{escape(paper)}</th></tr>', *itertools.starmap(_overview_row, own)]
    return "\n".join(rows)


def _overview_row(experiment: Experiment, section: Section) -> str:
    name, words = escape(experiment.name), (experiment.place, experiment.title, _mode(section))
    cells = "".join(f"<td>{escape(text)}</td>" for text in words)
    return f'<tr><td class="name"><a href="#{name}">{name}</a></td>{cells}{_counts(section.claims)}</tr>'


def _section(experiment: Experiment, section: Section) -> str:
    origin = (
        f"{experiment.paper}, {experiment.place} · {experiment.name} · "
        f"{_mode(section)} run, seed {section.seed}, fastslp {section.version}"
    )
    parts = [
        f'<section id="{escape(experiment.name)}"><h2>{escape(experiment.title)}</h2>',
        f'<p class="origin">{escape(origin)}</p><p>{escape(section.method)}</p>',
        *(f'<img alt="{escape(experiment.title)}" src="data:image/png;base64,{escape(i)}">' for i in section.images),
    ]
    if len(section.claims) <= LONGEST_TABLE:
        parts.append(_table(section.claims))
    else:
        for verdict in (_claims.DIFFERS, _claims.NOT_CHECKABLE, _claims.AGREES):
            if claims := [claim for claim in section.claims if claim.verdict == verdict]:
                summary = f"{verdict.capitalize()}: {len(claims)} of {len(section.claims)} claims"
                parts.append(_folded(summary, _table(claims), shown=verdict == _claims.DIFFERS))
    if section.notes:
        notes = "".join(f"<li>{escape(note)}</li>" for note in section.notes)
        parts.append(_folded("Notes from the studies", f"<ul>{notes}</ul>"))
    return "\n".join([*parts, "</section>"])


def _folded(summary: str, body: str, *, shown: bool = False) -> str:
    return f"<details{' open' * shown}><summary>{escape(summary)}</summary>{body}</details>"


def _table(claims: list[Judged]) -> str:
    numbers = "".join(f'<th class="number">{name}</th>' for name in ("Printed", "Ours", "Standard error"))
    rows = [f"<tr><th>Claim</th>{numbers}<th>Verdict</th></tr>"]
    for before, one in zip([None, *claims], claims, strict=False):
        repeated = before is not None and before.reason == one.reason and len(one.reason) > 60
        reason = "For the same reason." if repeated else one.reason
        se = "-" if math.isnan(one.se) else f"{one.se:.2g}" if one.se else "none"
        rows.append(
            f"<tr><td>{escape(one.claim)}{_small(reason)}</td>"
            f'<td class="number">{escape(one.printed)}{_small(one.allowance)}</td>'
            f'<td class="number">{_shown(one.ours)}</td><td class="number">{se}</td>'
            f'<td class="verdict {escape(one.verdict.replace(" ", "-"))}">{escape(one.verdict)}</td></tr>'
        )
    return '<div class="scroll"><table class="claims">' + "\n".join(rows) + "</table></div>"


def _small(text: str) -> str:
    return f"<small>{escape(text)}</small>" if text else ""


def _shown(value: float) -> str:
    return "-" if math.isnan(value) else "infinite" if math.isinf(value) else f"{value:.5g}"
