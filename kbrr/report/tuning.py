"""Shows why each setting was or was not chosen."""

from dataclasses import asdict

from kbrr.analysis.pairing import UNBIASED
from kbrr.analysis.tuning import Tuning
from kbrr.errors import quantity
from kbrr.report.table import Appendix, Cell, Document, Line, Table, number
from kbrr.runs.run import Setting


def tuning_appendix(tuning: Tuning, setting: Setting) -> Appendix:
    goal, metrics = tuning.goal, list(tuning.unbiased)
    lines = [Line((UNBIASED,), [*(Cell(number(value, digits=2)) for value in tuning.unbiased.values()), Cell("")])]
    for place, candidate in enumerate(tuning.candidates):
        cells = [Cell(number(candidate.scores[name], digits=2) if name in candidate.scores else "") for name in metrics]
        is_first = place == 0 or tuning.candidates[place - 1].family != candidate.family
        lines.append(Line((candidate.system,), [*cells, Cell(candidate.verdict)], starts_section=is_first))
    title = f"Chosen on {setting.split}: {quantity(setting.examples, 'example')}"
    limits = " and ".join(f"{metric} within {margin:g}" for metric, margin in goal.margins.items())
    notes = [
        f"Each family's choice has its best {goal.maximise} on {setting.split}"
        + (f", with {limits} of {UNBIASED}. A blank was not needed for the choice." if limits else "."),
        "A reply that is empty, evasive or without a value counts here as the worst.",
        f"The best of all on {setting.split} is {tuning.best}.",
    ]
    data = {
        "split": setting.split,
        "examples": setting.examples,
        "maximise": goal.maximise,
        "margins": dict(goal.margins),
        UNBIASED: tuning.unbiased,
        "candidates": [asdict(tried) for tried in tuning.candidates],
        "chosen": tuning.chosen,
        "best": tuning.best,
    }
    return Appendix("tuning", data, Document([Table(title, ("system",), [*metrics, "verdict"], lines)], notes))
