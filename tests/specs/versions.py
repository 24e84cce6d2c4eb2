"""The results that each built-in's version stands for. After raising a version: python -m tests.specs.versions"""

import json
import os
from pathlib import Path

import numpy as np

from kbrr.claims.checking import statements_in
from kbrr.data.corpora import load_split
from kbrr.data.masking import masker
from kbrr.metrics.binding import bind
from kbrr.metrics.names import declared, metric_names, parse
from kbrr.protocols import SetMetric
from kbrr.runs.generation import plan_jobs
from kbrr.runs.scored_texts import ScoredTexts
from kbrr.specs import identity, registry
from kbrr.specs.loading import load_task
from kbrr.specs.schema import Scoring, SystemSpec
from kbrr.tagging.taggers import load_tagger

RECORD = Path(__file__).with_name("versions.json")
ODD_TEXTS = [
    "Dear Mr Sam,\nThe café's 12 rooms (Doc 2) cost $1,400.00 [1]. Write to a@b.org!\nKind regards, Anna",
    "<think>Running dogs?</think>I love cats, and I do not know when it opens.</s>",
    "",
]
_EXACT = {"precision": "float64", "decoding": {"max_tokens": 8}}
_GENERATORS = {
    "seq2seq": (_EXACT, {"bias": {"knowledge": 5}, "contrast": 0.5}),
    "chat": (_EXACT | {"model": "HuggingFaceTB/SmolLM2-135M-Instruct"}, {}),
    "openai": ({"model": "m"}, {}),
}
UNPINNED = {
    "generator template": "it needs an import",
    "tagger classifier": "it needs a trained model",
    "metric column": "it only hands on the user's numbers",
}


def names():
    kinds = {
        "metric": metric_names(),
        "generator": registry.installed("generator"),
        "tagger": registry.installed("tagger"),
        "checker": registry.installed("checker"),
    }
    found = [f"{kind} {name}" for kind, own in kinds.items() for name in own]
    return [name for name in found if name not in UNPINNED] + ["texts prepared", "texts masked"]


def current(name):
    """Its version, and what it gives for fixed inputs."""
    kind, own = name.split()
    task = load_task("demo")
    examples = list(load_split(task, limit=6))
    texts = [examples[0].references[0], examples[1].knowledge_text, examples[1].knowledge_text, *ODD_TEXTS]
    if kind == "metric":
        metric = bind(own, examples, "en").implementation
        if isinstance(metric, SetMetric):
            return declared(parse(own).family).version, [round(metric.score_set(texts), 4)]
        rows = metric.statistics(examples, texts)
        values = [*metric.score_each(np.nan_to_num(rows, nan=-1)), metric.score(np.nansum(rows, axis=0))]
        return metric.version, np.nan_to_num(values, nan=-1).round(4).tolist()
    if kind == "generator":
        settings, options = _GENERATORS.get(own, ({}, {}))
        [job] = plan_jobs(task, [SystemSpec(name="x", generator=own, settings=settings, options=options)], 1)
        requests = job.requests(examples[:1])
        if own == "openai":
            return job.generator.version, [
                json.dumps(job.generator.body(request), sort_keys=True) for request in requests
            ]
        return job.generator.version, [response.text for response in job.responses(requests)]
    if kind == "checker":
        statements = [
            each for pair in zip(examples, texts, strict=True) for _, each in statements_in(*pair) if each.text
        ]
        checker = registry.construct(registry.load("checker", own), name, {"model": "m"} if own == "judge" else {})
        if own == "judge":
            return checker.version, [json.dumps(checker._body(statements[:1], 0))]
        return checker.version, [round(100 * ruling.support, 2) for ruling in checker.check(statements)]
    if kind == "tagger":
        tagged = load_tagger(own, "en").tag(examples, texts)
        return registry.load("tagger", own).version, [" ".join(f"{a}-{b}:{c}" for a, b, c in each) for each in tagged]
    if own == "masked":
        masked = masker.Masker("none").mask([masker.Text(text, "Inn") for text in ODD_TEXTS])
        return masker.RULES_VERSION, masked
    return identity.PREPARATION_VERSION, list(map(ScoredTexts(Scoring()).reply, ODD_TEXTS))


def agree(first, second):
    if all(isinstance(each, float) for each in [*first, *second]):
        return len(first) == len(second) and np.allclose(first, second, rtol=1e-3, atol=0.01)
    return first == second


if __name__ == "__main__":
    os.environ.pop("OPENAI_BASE_URL", None)
    record = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    for name in names():
        version, results = current(name)
        if record.get(name, {}).get("version") != version:  # What a version stands for never changes.
            record[name] = {"version": version, "results": results}
    lines = [f"{json.dumps(name)}: {json.dumps(record[name], ensure_ascii=False)}" for name in names()]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
