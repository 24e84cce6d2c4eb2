"""Responses with human ratings: the public sets, and a user's own file."""

import functools
import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kbrr.data import dstc11, jmrd, topical_chat
from kbrr.data.downloads import require, sources
from kbrr.data.example_files import example_of
from kbrr.data.outputs.formats import Output, OutputReader
from kbrr.data.reading.columns import folded
from kbrr.errors import InputError, first_few, unknown_name
from kbrr.records import Example
from kbrr.storage import fingerprint

_TURN_RATINGS = {"Poor": 1, "Not Good": 2, "Passable": 3, "Good": 4, "Excellent": 5}
_PERSONAL = "Personal Knowledge"
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_RATER_COLUMNS = ("rater", "raterid", "annotator", "annotatorid", "worker", "workerid")


@dataclass(frozen=True)
class Rated:
    example: Example
    response: str
    system: str
    ratings: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """By aspect, each rater's score. One score may already be a mean."""


def load_ratings(name: str, split: str | None, aspects: Sequence[str], fields: Mapping[str, str]) -> list[Rated]:
    """Every response gets an example id of its own."""
    if name in _PUBLIC:
        loader, splits = _PUBLIC[name]
        if split not in (None, *splits):
            raise unknown_name(f"split of {name}", str(split), splits)
        rated = loader(split or splits[0])
    elif Path(name).is_file():
        rated = _own_file(Path(name), aspects or ["rating"], fields)
    else:
        raise unknown_name("rated set or file", name, _PUBLIC)
    known = list(dict.fromkeys(aspect for each in rated for aspect in each.ratings))
    for aspect in aspects:
        if aspect not in known:
            raise unknown_name("rating", aspect, known)
    return [
        replace(
            each,
            example=replace(each.example, id=str(number)),
            ratings={key: own for key, own in each.ratings.items() if key in (aspects or known)},
        )
        for number, each in enumerate(rated)
    ]


def _usr(split: str) -> list[Rated]:
    rated = []
    for row in json.loads(require("usr/reproduce/data/dialogue/topical_chat.json").read_bytes()):
        turns = tuple(turn.strip() for turn in row["source"].split("\n") if turn.strip())
        knowledge = "" if row["context"].strip() == "_nofact" else row["context"].strip()
        example = Example("", fingerprint(turns), turns, {"knowledge": knowledge})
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
        places = [(each, int(each.id)) for each in examples]
        rated += [
            Rated(each, answers[at]["response"], system, ratings[at])
            for each, at in places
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


def _own_file(path: Path, aspects: Sequence[str], fields: Mapping[str, str]) -> list[Rated]:
    """Several raters' scores are a list, numbered columns, or rows that differ in a `rater` column."""
    outputs = OutputReader(fields, with_examples=True).read(path).outputs
    responses: dict[Any, list[Output]] = defaultdict(list)
    for number, output in enumerate(outputs):
        responses[number if output.id is None else output.id, output.system, output.seed].append(output)
    rated = []
    for (identifier, system, _), rows in responses.items():
        raters = {value for row in rows for name, value in row.others.items() if folded(str(name)) in _RATER_COLUMNS}
        if len(rows) > 1 and (len(raters) < len(rows) or len({row.reply.text for row in rows}) > 1):
            raise InputError(
                f"{rows[1].where}: the id {identifier!r} is repeated",
                "Tell systems apart with a `system` column, and ratings of one response with a `rater` column.",
            )
        ratings = {
            aspect: scores for aspect in aspects if (scores := [x for row in rows for x in _scores(row, aspect)])
        }
        example = example_of(str(identifier), rows[0].parts, rows[0].others)
        rated.append(Rated(example, rows[0].reply.text, system or path.stem, ratings))
    if lacking := [aspect for aspect in aspects if not any(aspect in each.ratings for each in rated)]:
        raise InputError(
            f"{path} has no ratings under {lacking[0]!r}, only {first_few(outputs[0].others)}",
            "Name their column with --rating.",
        )
    return rated


def _scores(output: Output, aspect: str) -> list[float]:
    wanted = re.compile(re.escape(folded(aspect)) + r"s?\d*")
    cells = [value for name, value in output.others.items() if wanted.fullmatch(folded(str(name)))]
    scores = []
    for value in (each for cell in cells for each in (cell if isinstance(cell, list) else [cell])):
        text = str(value).strip().lower()
        listed = text[1:-1].split(",") if text.startswith("[") else [re.sub(r"^(-?\d+),(\d\d?)$", r"\1.\2", text)]
        for item in (item.strip() for item in listed if item.strip() not in ("", "none", "null", "nan", "na", "n/a")):
            try:
                scores.append(_TRUTH[item] if item in _TRUTH else float(item))
            except ValueError:
                scores.append(math.inf)
            if math.isinf(scores[-1]):
                raise InputError(
                    f"{output.where}: the {aspect} is {first_few([value])}", "Give a number, or yes or no."
                )
    return scores


_PUBLIC: dict[str, tuple[Callable[[str], list[Rated]], Sequence[str]]] = {
    "usr": (_usr, ["all"]),
    "begin-wow": (functools.partial(_begin, "wow/begin_dev_wow.tsv"), ["dev"]),
    "begin-tc": (functools.partial(_begin, "topicalchat/begin_dev_tc.tsv"), ["dev"]),
    "dstc11": (_dstc11, ["test"]),
    "jmrd": (_jmrd, ["test", "valid"]),
    "topical-chat": (_topical_chat, ["test_freq", "test_rare", "valid_freq", "valid_rare"]),
}
