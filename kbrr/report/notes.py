"""What a reader must know to read the tables rightly."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from statistics import fmean

import numpy as np

from kbrr.analysis.findings import Findings, cut_prompts, response_counts, token_counts
from kbrr.analysis.results import Estimate
from kbrr.errors import first_few, quantity
from kbrr.intake.examples import SHARED_KNOWLEDGE
from kbrr.metrics.bleu import Bleu
from kbrr.records import INPUT_SEEN
from kbrr.report.table import covers_less, number, percent
from kbrr.runs.generation import SPENT_ON_REASONING
from kbrr.runs.scoring import ScoredSystem, own_knowledge
from kbrr.stats.resampling import effective_groups, group_sizes
from kbrr.text.cleaning import markup_in

_IN_WORDS = {1: "any", 2: "two", 3: "three", 4: "four"}
_LENGTH_NOTES, _REASONS_SHOWN = 6, 3
_STATUS_NOTES = {
    "cut": "Cut at the length limit, and scored as they are",
    "empty": "Empty responses",
    "refused": "Refusals, scored as empty",
}


def notes_on(findings: Findings, with_signatures: bool = False) -> list[str]:
    notes = [
        *_legend(findings),
        *_responses(findings),
        *_inputs(findings),
        *_doubts(findings),
        *_bleu_of_short_replies(findings),
        *_undefined(findings),
    ]
    length_notes = list(_length_effects(findings))
    if not with_signatures and len(length_notes) > _LENGTH_NOTES:
        more = len(length_notes) - _LENGTH_NOTES
        length_notes[_LENGTH_NOTES:] = [f"† {more} more are in --details and --json."]
    notes += length_notes
    if with_signatures:
        estimates = findings.overall.estimates.values()
        notes += dict.fromkeys(
            f"Signature: {estimate.signature}" for by_metric in estimates for estimate in by_metric.values()
        )
    return notes


def _legend(findings: Findings) -> Iterator[str]:
    if any(
        estimate.low is not None for by_metric in findings.overall.estimates.values() for estimate in by_metric.values()
    ):
        yield "± is the 95% interval, over groups."
        sizes = group_sizes(np.array([example.group for example in findings.scored.examples], object))
        if effective_groups(sizes) < len(sizes):
            yield f"The largest group has {sizes.max() / sizes.sum():.0%} of the examples, which widens the intervals."
    if baselines := list(
        dict.fromkeys(difference.baseline for difference in findings.overall.differences if difference.p is not None)
    ):
        against = baselines[0] if len(baselines) == 1 else "its baseline"
        yield f"Stars: differs from {against} at adjusted p < 0.05 (*), 0.01 (**), 0.001 (***)."
    if rows := [
        name for name, scored_system in findings.scored.systems.items() if scored_system.system.record.reference
    ]:
        yield f"Unranked reference rows: {', '.join(rows)}."
    if (language := findings.scored.run.setting.language) != "en":
        yield f"Scored in the language {language!r}."


def _responses(findings: Findings) -> Iterator[str]:
    counts = {name: response_counts(system) for name, system in findings.scored.systems.items()}
    for name, tally in counts.items():
        if tally["missing"]:
            skipped = findings.scored.systems[name].system.record.missing == "skip"
            fate = "left out, in its comparisons too" if skipped else "scored as empty"
            yield (
                f"{name}: coverage {tally['answered']:,} of {tally['answered'] + tally['missing']:,} "
                f"({percent(tally['coverage'])}). Missing responses are {fate}."
            )
    tokens = {name: used for name, system in findings.scored.systems.items() if (used := token_counts(system))}
    if spent := [
        f"{name} {used['prompt_tokens']:,} in, {used['completion_tokens']:,} out" for name, used in tokens.items()
    ]:
        yield f"Tokens: {'; '.join(spent)}."
    for status, phrase in _STATUS_NOTES.items():
        if found := [
            f"{name} {tally[status]:,} of {tally['answered']:,}" for name, tally in counts.items() if tally[status]
        ]:
            yield f"{phrase}: {', '.join(found)}."


def _inputs(findings: Findings) -> Iterator[str]:
    scored = findings.scored
    groups = Counter(example.group for example in scored.examples)
    if any(group.startswith(SHARED_KNOWLEDGE) for group in groups):
        yield f"No groups were given, so examples that share their knowledge form one: {len(groups):,} groups in all."
    retrieved = {
        identifier
        for scored_system in scored.systems.values()
        for identifier, _ in own_knowledge(scored_system, scored.examples)
    }
    if retrieved:
        yield (
            f"The systems had different knowledge on {quantity(len(retrieved), 'example')}. Each is scored against "
            "its own knowledge, and they are paired by id."
        )
    seen = {
        name: round(100 * fmean(response.details.get(INPUT_SEEN, 1) for response in scored_system.responses))
        for name, scored_system in scored.systems.items()
        if not scored_system.system.record.reference
    }
    if len(set(seen.values())) > 1:
        by_share = {share: [name for name in seen if seen[name] == share] for share in sorted(set(seen.values()))}
        shares = "; ".join(f"{share}% for {first_few(names)}" for share, names in by_share.items() if share < 100)
        yield f"The systems saw unequal input. What was left of it after cutting: {shares}."


def _bleu_of_short_replies(findings: Findings) -> Iterator[str]:
    for name in findings.scored.run.metrics:
        metric = findings.scored.metrics[name].implementation
        if not isinstance(metric, Bleu):
            continue
        short = [
            system
            for system, scored_system in findings.scored.systems.items()
            if any(scored_system.texts)
            and findings.overall.estimates[system][name].n
            and not np.nansum(scored_system.statistics[name][:, -1])
        ]
        if short:
            yield (
                f"{name} of 0 means nothing for {', '.join(short)}: no reply has {_IN_WORDS[metric.orders]} words, "
                "which corpus BLEU needs. Use chrF++ or ROUGE for such short replies."
            )


def _doubts(findings: Findings) -> Iterator[str]:
    def counted(phrase: str, count_of: Callable[[ScoredSystem], int], remedy: str = "") -> Iterator[str]:
        counts = {name: count_of(system) for name, system in findings.scored.systems.items()}
        if found := [f"{name} {count:,}" for name, count in counts.items() if count]:
            yield f"{phrase}: {', '.join(found)}. {remedy}".strip()

    yield from counted("Replies that only decline to answer", _evasive)
    yield from counted("Replies that spent the token limit on reasoning", _spent_on_reasoning, "Raise max_tokens.")
    yield from counted(
        "By its token counts, the server cut prompts", cut_prompts, "Give the model a longer context window."
    )
    if not findings.scored.run.setting.scoring.keep_markup:
        found = {name: _markup(system) for name, system in findings.scored.systems.items()}
        for kind in ("reasoning", "control tokens", "citations"):
            if counts := [f"{name} {tally[kind]:,}" for name, tally in found.items() if tally[kind]]:
                yield f"Replies scored without their {kind}: {', '.join(counts)}."
    for difference in findings.overall.differences:
        if difference.rests_on_silence:
            yield (
                f"{difference.system} against {difference.baseline}: the lead on {difference.metric} is less sure "
                "once missing, empty and evasive replies count as the worst, and the stars follow that."
            )


def _evasive(system: ScoredSystem) -> int:
    return sum(
        bool(text) and is_silent for text, is_silent in zip(system.texts, system.is_silent.tolist(), strict=True)
    )


def _spent_on_reasoning(system: ScoredSystem) -> int:
    return sum(response.details.get("reason") == SPENT_ON_REASONING for response in system.responses)


def _markup(system: ScoredSystem) -> Counter[str]:
    return Counter(
        kind for response in system.responses for kind in markup_in(str(response.details.get("raw", response.text)))
    )


def _undefined(findings: Findings) -> Iterator[str]:
    reasons: dict[str, dict[str, None]] = defaultdict(dict)
    for name in findings.scored.run.metrics:
        estimates = {system: by_metric[name] for system, by_metric in findings.overall.estimates.items()}
        left_out: dict[str, list[str]] = defaultdict(list)
        for system, scored in findings.scored.systems.items():
            for reason, count in Counter(scored.reasons.get(name, {}).values()).most_common(_REASONS_SHOWN):
                left_out[reason] += [f"{system} {count:,}"] if estimates[system].n else []
        yield from (
            f"{name} has no value where {why}: {', '.join(systems)}." for why, systems in left_out.items() if systems
        )
        if any(covers_less(estimate, estimates.values()) and estimate.n for estimate in estimates.values()):
            yield f"‡ Coverage of {name}: {_coverages(estimates)}. Two systems are compared where both have a value."
        for result in estimates.values():
            if result.reason:
                reasons[f"{'No value' if result.value is None else 'No interval or test'}, as {result.reason}"][
                    name
                ] = None
    for found in findings.overall.differences:
        if found.reason and found.delta is None:
            reasons[f"Not compared, as {found.reason}"][found.metric] = None
    for reason, metrics in reasons.items():
        yield f"{reason}: {', '.join(metrics)}."


def _coverages(estimates: Mapping[str, Estimate]) -> str:
    shares = {system: estimate.coverage or 0 for system, estimate in estimates.items()}
    complete = [system for system, share in shares.items() if share == 1]
    if len(complete) <= 1:
        return ", ".join(f"{system} {percent(share)}" for system, share in shares.items())
    partial = ", ".join(f"{system} {percent(share)}" for system, share in shares.items() if share < 1)
    return f"{partial}, all others 100%"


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
