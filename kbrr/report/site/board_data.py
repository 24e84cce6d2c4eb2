"""What a board's scripts read: its figures at once, and its texts when the reader asks for them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from kbrr.analysis.curves import curves_of
from kbrr.analysis.standings import Contender, Ranking, Standings, ranking_of
from kbrr.metrics.names import first_of_side
from kbrr.records import Example, Passage, Response
from kbrr.report.site.explaining import label_of, lead_sentence
from kbrr.report.standings import rank_text
from kbrr.runs.scored_texts import ScoredTexts
from kbrr.runs.scoring import LENGTH
from kbrr.tagging.taggers import load_tagger

MOST_TESTED_ON_EVERY_METRIC = 20
"""The work of testing all pairs grows with the fourth power of the number of systems."""
_MOST_FIELD_VALUES = 30


def figures_of(standings: Standings) -> dict[str, Any]:
    names, ranked = list(standings.contenders), standings.ranked
    rankings = {metric: _ranking(standings, metric) for metric in standings.metrics if _can_rank(standings, metric)}
    curves = curves_of({name: contender.system for name, contender in ranked.items()})
    return {
        "systems": [_system(name, contender) for name, contender in standings.contenders.items()],
        "metrics": {name: {"label": label_of(name), "better": rule.better} for name, rule in standings.rules.items()},
        "metricOrder": standings.metrics,
        "rankedBy": next(iter(standings.ranks), standings.metrics[0]),
        "axes": _default_axes(standings),
        "rankings": {metric: _ranking_data(standings, metric, ranking, names) for metric, ranking in rankings.items()},
        "curves": [{"name": "/".join(filter(None, key)), "points": points} for key, points in curves.items()],
    }


def texts_of(standings: Standings, tagger: str | None) -> Iterator[tuple[str, Any]]:
    """Each file's name and content. The texts are those that were scored, which offsets refer to."""
    if not standings.examples:
        return
    texts = ScoredTexts(standings.setting.scoring)
    examples = texts.examples(standings.examples)
    yield "examples", _examples(examples)
    loaded = load_tagger(tagger, standings.setting.language) if tagger else None
    for number, (name, contender) in enumerate(standings.contenders.items()):
        replies = list(_replies(contender, standings.metrics, examples, texts))
        if loaded:
            tagged = loaded.tag(examples, [reply["text"] for reply in replies])
            replies = [reply | {"entities": entities} for reply, entities in zip(replies, tagged, strict=True)]
        yield f"replies-{number}", {"system": name, "replies": replies}


def _can_rank(standings: Standings, metric: str) -> bool:
    """Not by ratings that only some systems have."""
    has_values = all(contender.estimates[metric].value is not None for contender in standings.ranked.values())
    return metric in standings.ranks or (standings.rules[metric].can_rank and has_values)


def _ranking(standings: Standings, metric: str) -> Ranking:
    if metric in standings.rankings:
        return standings.rankings[metric]
    is_tested = len(standings.ranked) <= MOST_TESTED_ON_EVERY_METRIC
    ranking = ranking_of(standings.ranked, metric, standings.rules[metric], is_tested)
    return ranking if is_tested else ranking._replace(ranks={name: (n, n) for n, name in enumerate(ranking.order, 1)})


def _ranking_data(standings: Standings, metric: str, ranking: Ranking, names: Sequence[str]) -> dict[str, Any]:
    place = {name: number for number, name in enumerate(names)}
    return {
        "order": [place[name] for name in ranking.order],
        "ranks": [rank_text(ranking.ranks[name]) for name in ranking.order],
        "lead": lead_sentence(standings, metric, ranking),
        "differences": {
            f"{place[difference.system]} {place[difference.baseline]}": _rounded(
                difference.delta, difference.low, difference.high, difference.p_adjusted
            )
            for difference in ranking.differences
        },
    }


def _system(name: str, contender: Contender) -> dict[str, Any]:
    scores = {
        metric: _rounded(estimate.value, estimate.low, estimate.high)
        for metric, estimate in contender.estimates.items()
    }
    return {"name": name, "isRanked": contender.is_ranked, "scores": scores}


def _rounded(*values: float | None) -> list[float | None]:
    return [None if value is None else round(value, 4) for value in values]


def _default_axes(standings: Standings) -> list[str]:
    """What is used of the knowledge against what that costs."""
    wanted = ["informative", "grounded", *(first_of_side(standings.metrics, side) for side in ("k", "tg")), LENGTH]
    return list(dict.fromkeys(name for name in [*wanted, *standings.metrics] if name and name in standings.rules))[:2]


def _examples(examples: Sequence[Example]) -> dict[str, Any]:
    """Knowledge that many examples share, as a hotel's, stands once."""
    knowledge: dict[tuple[Passage, ...], int] = {}
    fields = _fields_to_filter_by(examples)
    rows = [
        {
            "id": example.id,
            "context": example.context,
            "knowledge": knowledge.setdefault(example.cited_passages, len(knowledge)),
            "fields": {name: str(value) for name, value in _fields(example).items() if name in fields},
        }
        for example in examples
    ]
    return {"examples": rows, "knowledge": list(knowledge), "fields": fields}


def _fields(example: Example) -> dict[str, Any]:
    return {"group": example.group} | {
        name: value for name, value in example.fields.items() if isinstance(value, str | int)
    }


def _fields_to_filter_by(examples: Sequence[Example]) -> dict[str, list[str]]:
    values = defaultdict(set)
    for example in examples:
        for name, value in _fields(example).items():
            values[name].add(str(value))
    most = min(_MOST_FIELD_VALUES, len(examples) - 1)
    return {name: sorted(distinct) for name, distinct in values.items() if 1 < len(distinct) <= most}


def _replies(
    contender: Contender, metrics: Sequence[str], examples: Sequence[Example], texts: ScoredTexts
) -> Iterator[dict[str, Any]]:
    seed = contender.system.record.seeds[0]
    responses = {answer.id: answer for answer in contender.system.responses if answer.seed == seed}
    judged = {judgement.id: judgement for judgement in contender.replies if judgement.seed == seed}
    for example in examples:
        response = responses.get(example.id) or Response("", example.id, seed, "", "failed")
        reply: dict[str, Any] = {"text": texts.reply(response.text), "status": response.status}
        if example.id in judged:
            scores = judged[example.id].scores
            reply["scores"] = [scores.get(metric) for metric in metrics]
            reply["claims"] = judged[example.id].claims
        if (
            response.example
            and (own_passages := texts.examples([response.example])[0].cited_passages) != example.cited_passages
        ):
            reply["knowledge"] = own_passages
        yield reply
