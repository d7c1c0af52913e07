"""A model in words and figures, in its table's own names and units."""

from typing import Any

import numpy as np

from fastslp._core.options import join_text
from fastslp.models._model import Model
from fastslp.rules._fit import weights_of
from fastslp.rules._planes import pairs_of


def terms(model: Model) -> list[dict[str, Any]]:
    """Each weight that is not zero, and then the constant, of each pair's hyperplane. None if it is not linear."""
    (weights,), (bias,) = weights_of(model.fit, len(model.features), len(model.classes))
    fills, rows = _fills(model), []
    for (a, b), own, constant in zip(pairs_of(len(model.classes)), weights, bias, strict=True):
        pair = {"negative": model.classes[a], "positive": model.classes[b]}
        for j in np.flatnonzero(own) if np.isfinite(constant) else ():
            missing = {} if fills is None else {"if_missing": float(fills[j])}
            rows.append(pair | {"feature": model.features[j], "weight": float(own[j])} | missing)
        rows += [pair | {"feature": None, "weight": float(constant)}] * bool(np.isfinite(constant))
    return rows


def _fills(model: Model) -> Any:
    waiting = [model.fit.save(len(model.features))]
    while waiting and waiting[0].form != "filling":
        waiting = list(waiting[0].parts)
    return waiting[0].arrays["fill"] if waiting else None


def equations(model: Model) -> str:
    rows, lines = terms(model), []
    for negative, positive in dict.fromkeys((row["negative"], row["positive"]) for row in rows):
        own = [row for row in rows if (row["negative"], row["positive"]) == (negative, positive)]
        parts = [_term(row["weight"], row["feature"]) for row in own]
        if len(own) > 4 or "if_missing" in own[0]:
            notes = [f"    # If it is missing, {row['if_missing']:.6g}." if "if_missing" in row else "" for row in own]
            width = max(map(len, parts))
            lines += ["score =", *(f"  {part:{width}}{note}".rstrip() for part, note in zip(parts, notes, strict=True))]
        else:
            lines.append(
                "score = " + " ".join([parts[0].removeprefix("+ ").replace("- ", "-", parts[0][0] == "-"), *parts[1:]])
            )
        verb = "means" if len(model.classes) == 2 else "is a vote for"
        lines.append(f"A score above 0 {verb} {positive}, and any other {negative}.")
    if not rows:
        lines.append(f"It has no equation to print, as {model.rule['name']} does not decide by hyperplanes here.")
    if model.calibration and len(model.classes) == 2:
        slope, (_, intercept) = model.calibration
        lines.append(
            f"The probability of {model.classes[1]} is 1 / (1 + exp(-({slope:.6g} * score {_term(intercept, None)})))."
        )
    return "\n".join(lines)


def _term(weight: float, feature: str | None) -> str:
    size = f"{'-' if weight < 0 else '+'} {abs(weight):.8g}"
    # An indicator, as in cp=typical, or a name with spaces or signs, is one factor.
    return size if feature is None else f"{size} * {feature if feature.isidentifier() else f'[{feature}]'}"


def description(model: Model) -> str:
    options = {name: tuple(one) if isinstance(one, list) else one for name, one in model.rule.items() if name != "name"}
    text = f"{join_text(model.rule['name'], options)}, fitted to {model.table['name']} with seed {model.seed}."
    return " ".join(filter(None, [text, threshold_note(model), "It stores the table's rows." * model.fit.holds_rows]))


def threshold_note(model: Model) -> str:
    asked, sentences = model.threshold, []
    if len(model.classes) == 2:
        sentences.append(f"The positive class is {model.classes[1]}.")
    if "sensitivity" in asked:
        sentences.append(
            f"Its threshold is set for a sensitivity of {asked['sensitivity']:.1%}, where cross-validation gives a "
            f"specificity of about {asked['specificity']:.0%}; confirm both on new subjects."
        )
    if "priors" in asked:
        priors = ", ".join(f"{name} {share:g}" for name, share in zip(model.classes, asked["priors"], strict=True))
        moved = "probabilities" if "sensitivity" in asked else "threshold and probabilities"
        sentences.append(f"Its {moved} take the priors {priors}.")
    elif model.calibration:
        sentences.append("Its probabilities take the classes to be equally common.")
    return " ".join(sentences)
