"""Builders that tests share."""

import json
import random
from pathlib import Path

from hypothesis import strategies as st

from kbrr.metrics.binding import bind
from kbrr.records import Example

WORDS = (
    "the a pool pools Pool room rooms is was clean cleaning cleaned big large car auto happy glad staff "
    'it\'s 24/7 3.5 well-kept (spa) spa, spa. ! ? - running ran runs under_score &amp; "quoted"'
).split()
ascii_text = st.lists(st.sampled_from(WORDS), max_size=14).map(" ".join)
any_text = st.one_of(ascii_text, st.text("abé猫😀 .,-\n\u2028\x00'1", max_size=30))


def filled(texts):
    return texts.filter(str.strip)


def corpora(texts):
    """Responses, each with one to three references."""
    return st.lists(st.tuples(texts, st.lists(filled(texts), min_size=1, max_size=3)), min_size=1, max_size=6)


def measure(name, responses, targets, language="en"):
    """The corpus score and each response's, where `targets` serve as knowledge, context and references."""
    targets = [[own] if isinstance(own, str) else own for own in targets]
    examples = [Example(str(n), str(n), (own[0],), {"k": own[0]}, tuple(own)) for n, own in enumerate(targets)]
    metric = bind(name, examples, language)
    rows = metric.implementation.statistics(examples, responses)
    return float(metric.implementation.score(rows.sum(axis=0))), metric.additive.score_each(rows).tolist()


def measure_set(name, responses, language="en"):
    return bind(name, [], language).implementation.score_set(responses)


def write_jsonl(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return Path(path)


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").split("\n") if line]


def made_up_rows(copied=4, count=40, seed=0, padding=6, **extra):
    """Stand-alone rows in ten groups, whose responses take about `copied` words from their knowledge."""
    examples, noise = random.Random(0), random.Random(seed)
    rows = []
    for number in range(count):
        knowledge = [f"fact{examples.randrange(500)}" for _ in range(20)]
        own = noise.sample(knowledge, copied + noise.randrange(3))
        own += [f"filler{noise.randrange(50)}" for _ in range(padding + noise.randrange(3))]
        rows.append(
            {
                "id": number,
                "group": f"g{number % 10}",
                "context": f"question {knowledge[0]} {knowledge[1]}",
                "knowledge": " ".join(knowledge),
                "reference": " ".join(knowledge[:8]),
                "response": " ".join(own),
                "rating": number % 2 + 1,
                **extra,
            }
        )
    return rows
