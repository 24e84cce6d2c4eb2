"""What a reader must know to read the tables rightly."""

from collections import defaultdict
from collections.abc import Iterator

from kbrr.analysis.findings import Findings, response_counts, token_counts
from kbrr.report.table import number

_LENGTH_NOTES = 6
_STATUS_NOTES = {
    "cut": "Cut at the length limit, and scored as they are",
    "empty": "Empty responses",
    "refused": "Refusals, scored as empty",
}


def notes_on(findings: Findings, with_signatures: bool = False) -> list[str]:
    notes = [*_legend(findings), *_responses(findings), *_undefined(findings)]
    length_notes = list(_length_effects(findings))
    if not with_signatures and len(length_notes) > _LENGTH_NOTES:
        more = len(length_notes) - _LENGTH_NOTES
        length_notes[_LENGTH_NOTES:] = [f"† {more} more are in --details and --json."]
    notes += length_notes
    if with_signatures:
        estimates = findings.overall.estimates.values()
        notes += dict.fromkeys(f"Signature: {each.signature}" for own in estimates for each in own.values())
    return notes


def _legend(findings: Findings) -> Iterator[str]:
    if any(each.low is not None for own in findings.overall.estimates.values() for each in own.values()):
        yield "± is the 95% interval, over groups."
    if baselines := list(dict.fromkeys(each.baseline for each in findings.overall.differences if each.p is not None)):
        against = baselines[0] if len(baselines) == 1 else "its baseline"
        yield f"Stars: differs from {against} at adjusted p < 0.05 (*), 0.01 (**), 0.001 (***)."
    if rows := [name for name, own in findings.scored.systems.items() if own.system.record.reference]:
        yield f"Unranked reference rows: {', '.join(rows)}."
    if (language := findings.scored.run.setting.language) != "en":
        yield f"Scored in the language {language!r}."


def _responses(findings: Findings) -> Iterator[str]:
    counts = {name: response_counts(system) for name, system in findings.scored.systems.items()}
    for name, own in counts.items():
        if own["missing"]:
            skipped = findings.scored.systems[name].system.record.missing == "skip"
            fate = "left out, in its comparisons too" if skipped else "scored as empty"
            yield (
                f"{name}: coverage {own['answered']:,} of {own['answered'] + own['missing']:,} "
                f"({min(100 * own['coverage'], 99.9):.1f}%). Missing responses are {fate}."
            )
    tokens = {name: used for name, system in findings.scored.systems.items() if (used := token_counts(system))}
    if spent := [
        f"{name} {own['prompt_tokens']:,} in, {own['completion_tokens']:,} out" for name, own in tokens.items()
    ]:
        yield f"Tokens: {'; '.join(spent)}."
    for status, phrase in _STATUS_NOTES.items():
        if found := [f"{name} {own[status]:,} of {own['answered']:,}" for name, own in counts.items() if own[status]]:
            yield f"{phrase}: {', '.join(found)}."


def _undefined(findings: Findings) -> Iterator[str]:
    reasons: dict[str, dict[str, None]] = defaultdict(dict)
    for name in findings.scored.run.metrics:
        metric = findings.scored.metrics[name]
        estimates = {system: own[name] for system, own in findings.overall.estimates.items()}
        if left_out := [
            f"{system} {each.left_out:,}" for system, each in estimates.items() if each.left_out and each.n
        ]:
            yield f"{name} leaves out responses that lack {metric.needs}: {', '.join(left_out)}."
        for each in estimates.values():
            if each.reason:
                reasons[f"{'No value' if each.value is None else 'No interval or test'}, as {each.reason}"][name] = None
    for found in findings.overall.differences:
        if found.reason and found.delta is None:
            reasons[f"Not compared, as {found.reason}"][found.metric] = None
    for reason, metrics in reasons.items():
        yield f"{reason}: {', '.join(metrics)}."


def _length_effects(findings: Findings) -> Iterator[str]:
    for found in findings.overall.differences:
        if (equal := found.at_equal_length) is None:
            continue
        change = f"{abs(equal.length_delta):.1f} words {'longer' if equal.length_delta > 0 else 'shorter'}"
        margin = "" if equal.delta is None or equal.high is None else f" ±{equal.high - equal.delta:.1f}"
        remains = "cannot be estimated" if equal.delta is None else f"is {number(equal.delta, '+')}{margin}"
        yield (
            f"† {found.system}: {found.metric} {number(found.delta, '+')} goes with replies that are {change}. "
            f"At equal length the difference {remains}."
        )
