"""Responses with human ratings: the public sets."""

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from kbrr.data import dstc11, faithdial, jmrd, mtrag, ragtruth, topical_chat
from kbrr.data.downloads import require, sources
from kbrr.errors import unknown_name
from kbrr.records import Example
from kbrr.storage import fingerprint

_TURN_RATINGS = {"Poor": 1, "Not Good": 2, "Passable": 3, "Good": 4, "Excellent": 5}
_PERSONAL = "Personal Knowledge"


@dataclass(frozen=True)
class Rated:
    example: Example
    response: str
    system: str
    ratings: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """By aspect, each rater's score. One score may already be a mean."""


def public_ratings(name: str, split: str | None) -> list[Rated]:
    loader, splits = PUBLIC[name]
    if split not in (None, *splits):
        raise unknown_name(f"split of {name}", str(split), splits)
    return loader(split or splits[0])


def on_aspects(rated: Sequence[Rated], aspects: Sequence[str]) -> list[Rated]:
    """With only these ratings, or all. Every response gets an example id of its own."""
    known = list(dict.fromkeys(aspect for reply in rated for aspect in reply.ratings))
    for aspect in aspects:
        if aspect not in known:
            raise unknown_name("rating", aspect, known)
    return [
        replace(
            reply,
            example=replace(reply.example, id=str(number)),
            ratings={key: values for key, values in reply.ratings.items() if key in (aspects or known)},
        )
        for number, reply in enumerate(rated)
    ]


def _usr(split: str) -> list[Rated]:
    rated = []
    for row in json.loads(require("usr/reproduce/data/dialogue/topical_chat.json").read_bytes()):
        turns = tuple(turn.strip() for turn in row["source"].split("\n") if turn.strip())
        knowledge = "" if row["context"].strip() == "_nofact" else row["context"].strip()
        example = Example(fingerprint([turns, knowledge]), fingerprint(turns), turns, {"knowledge": knowledge})
        scores = {aspect: [score] for aspect, score in row["scores"].items()}
        rated.append(Rated(example, row["system_output"], row["system_id"], scores))
    return rated


def _begin(path: str, split: str) -> list[Rated]:
    header, *lines = require(f"begin/{path}").read_text(encoding="utf-8").strip("\n").split("\n")
    rows = [dict(zip(header.split("\t"), line.split("\t"), strict=True)) for line in lines]
    return [
        Rated(
            Example("", fingerprint(row["knowledge"]), (row["message"],), {"knowledge": row["knowledge"]}),
            row["response"],
            row["model_name"],
            {"attributable": [float(row["begin_label"].strip() == "Fully attributable")]},
        )
        for row in rows
    ]


def _dstc11(split: str) -> list[Rated]:
    examples, rated = dstc11.load(split), []
    for name in (name for name in sources() if name.endswith(".human_eval.json")):
        ratings, answers = (json.loads(require(path).read_bytes()) for path in (name, name.replace(".human_eval", "")))
        system = name.removeprefix("dstc11/results/").removesuffix(".human_eval.json")
        places = [(example, int(example.id)) for example in examples]
        rated += [
            Rated(example, answers[at]["response"], system, ratings[at])
            for example, at in places
            if ratings[at] and answers[at]["target"]
        ]
    return rated


def _jmrd(split: str) -> list[Rated]:
    examples = [example for example in jmrd.load(split) if "enjoyment" in example.fields]
    return [_of_the_gold(example, {"enjoyment": [example.fields["enjoyment"]]}) for example in examples]


def _topical_chat(split: str) -> list[Rated]:
    rated = []
    for example in topical_chat.load_open(split):
        ratings = {"personal_knowledge": [float(_PERSONAL in example.fields["knowledge_source"])]}
        if example.fields["turn_rating"] in _TURN_RATINGS:
            ratings["turn_rating"] = [_TURN_RATINGS[example.fields["turn_rating"]]]
        rated.append(_of_the_gold(example, ratings))
    return rated


def _of_the_gold(example: Example, ratings: Mapping[str, Sequence[float]]) -> Rated:
    return Rated(replace(example, references=()), example.references[0], "human", ratings)


def _ragtruth(kind: ragtruth.Kind, split: str) -> list[Rated]:
    found = ragtruth.labelled(kind, split)
    return [
        Rated(answer.example, answer.response, answer.system, {"supported": [float(not answer.spans)]})
        for answer in found
    ]


def _mtrag(split: str) -> list[Rated]:
    return [Rated(reply.example, reply.response, reply.system, reply.ratings) for reply in mtrag.evaluated()]


def _faithdial(corpus: str) -> list[Rated]:
    rated = []
    for reply in faithdial.audited(corpus):
        is_true = {
            "attributable": "entailment" in reply.labels and "hallucination" not in reply.labels,
            "specific": "generic" not in reply.labels,
            "cooperative": "uncooperative" not in reply.labels,
        }
        rated.append(
            Rated(reply.example, reply.response, reply.system, {name: [float(x)] for name, x in is_true.items()})
        )
    return rated


PUBLIC: dict[str, tuple[Callable[[str], list[Rated]], Sequence[str]]] = {
    "usr": (_usr, ["all"]),
    "begin-wow": (functools.partial(_begin, "wow/begin_dev_wow.tsv"), ["dev"]),
    "begin-tc": (functools.partial(_begin, "topicalchat/begin_dev_tc.tsv"), ["dev"]),
    "begin-cmu": (functools.partial(_begin, "cmu-dog/begin_dev_cmu.tsv"), ["dev"]),
    "faithdial": (_faithdial, faithdial.CORPORA),
    "ragtruth-qa": (functools.partial(_ragtruth, "qa"), ragtruth.SPLITS),
    "ragtruth-records": (functools.partial(_ragtruth, "data2txt"), ragtruth.SPLITS),
    "mtrag": (_mtrag, ["all"]),
    "dstc11": (_dstc11, ["test"]),
    "jmrd": (_jmrd, ["test", "valid"]),
    "topical-chat": (_topical_chat, ["test_freq", "test_rare", "valid_freq", "valid_rare"]),
}
