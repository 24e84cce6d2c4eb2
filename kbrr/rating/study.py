"""A study: a random sample of a run's replies, shared between raters. Only the run folder knows whose they are."""

import itertools
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import Field

from kbrr.data.scored_knowledge import with_scored_knowledge
from kbrr.errors import InputError, quantity
from kbrr.rating.questions import SIDES, Question, Questionnaire
from kbrr.records import Example, Passage, Response
from kbrr.runs.ratings import FOLDER, FORMAT
from kbrr.runs.run import Run
from kbrr.specs.loading import validated
from kbrr.specs.schema import Name, Spec
from kbrr.storage import fingerprint, read_versioned, write_json
from kbrr.text.cleaning import scored_words
from kbrr.text.words import normalised

CHECK_WORD = "pineapple"


class Design(Spec):
    raters: list[Name] = Field(min_length=1)
    examples: int = Field(ge=1)
    overlap: float = Field(ge=0, le=1)
    """The share of the examples that a second rater gets too."""
    checks: int = Field(ge=0)
    seed: int


class ShownReply(Spec):
    text: str
    system: str = ""
    seed: int = 0
    reply: str = ""
    """The fingerprint of the response as it is saved."""


class Item(Spec):
    example: str
    context: tuple[str, ...]
    passages: tuple[Passage, ...]
    replies: list[ShownReply]
    expected: int | None = None
    """In an attention check, the place of the choice that its text asks for."""


class Study(Spec):
    format: int = FORMAT
    design: Design
    questionnaire: Questionnaire
    items: dict[str, Item]
    assignments: dict[str, list[str]]
    """Each rater's items, in order."""
    id: str = ""


def make_study(run: Run, questionnaire: Questionnaire, design: Design) -> Study:
    """One rater sees every system's reply to an example, so that a harsh rater lowers all alike."""
    if len(set(design.raters)) < len(design.raters):
        raise InputError("Two raters have the same name", "Give each their own.")
    if questionnaire.asked_of(2) and len(run.systems) < 2:
        raise InputError("A preference needs two systems", "Add one to the run, or name a reference row with --system.")
    draw = random.Random(design.seed)
    ordered = sorted(run.examples, key=lambda example: example.id)
    sample = draw.sample(ordered, min(design.examples, len(ordered)))
    if len(sample) < len(design.raters):
        raise InputError(f"{quantity(len(sample), 'example')} cannot occupy every rater", "Name fewer raters.")
    saved = {
        (name, response.id, response.seed): response
        for name, system in run.systems.items()
        for response in system.responses
    }
    blocks = []
    for example in sample:
        # One draw for all, so that systems with equal seeds are compared on the same.
        position = draw.random()
        seeds = {
            name: system.record.seeds[int(position * len(system.record.seeds))] for name, system in run.systems.items()
        }
        responses = [
            saved.get((name, example.id, seed)) or Response(name, example.id, seed, "") for name, seed in seeds.items()
        ]
        blocks.append(list(_items(run, example, responses, questionnaire, draw)))
    queues = [_queue(share, questionnaire, design.checks, draw) for share in _shares(blocks, design)]
    distinct = list({id(item): item for queue in queues for item in queue}.values())
    draw.shuffle(distinct)
    names = {id(item): f"item-{number}" for number, item in enumerate(distinct, start=1)}
    study = Study(
        design=design,
        questionnaire=questionnaire,
        items={names[id(item)]: item for item in distinct},
        assignments={
            rater: [names[id(item)] for item in queue] for rater, queue in zip(design.raters, queues, strict=True)
        },
    )
    return study.model_copy(update={"id": f"study-{fingerprint(study.model_dump())[:8]}"})


def write_study(folder: Path, study: Study) -> None:
    write_json(folder / FOLDER / f"{study.id}.json", study.model_dump(mode="json"))


def read_studies(folder: Path) -> dict[str, Study]:
    paths = sorted((folder / FOLDER).glob("study-*.json"))
    return {path.stem: validated(Study, read_versioned(path, FORMAT), str(path)) for path in paths}


def _items(
    run: Run, example: Example, responses: Sequence[Response], questionnaire: Questionnaire, draw: random.Random
) -> Iterator[Item]:
    for count in (count for count in (1, 2) if questionnaire.asked_of(count)):
        for chosen in itertools.combinations(responses, count):
            shown = draw.sample(chosen, count)
            # Where two systems retrieved their own knowledge, the rater needs both.
            seen = [with_scored_knowledge(response.example or example, run.setting.scoring) for response in shown]
            passages = sorted(
                {passage: place for example in seen for place, passage in enumerate(example.cited_passages)}.items(),
                key=lambda item: item[::-1],
            )
            yield Item(
                example=example.id,
                context=example.context,
                passages=tuple(passage for passage, _ in passages),
                replies=list(map(_shown, shown)),
            )


def _shown(response: Response) -> ShownReply:
    """Without reasoning or control tokens, which would give the system away."""
    text = scored_words(normalised(response.text)).strip()
    return ShownReply(text=text, system=response.system, seed=response.seed, reply=fingerprint(response.text))


def _shares(blocks: Sequence[list[Item]], design: Design) -> list[list[list[Item]]]:
    """Each rater's examples. The second raters take turns, so that every pair of raters meets."""
    count = len(design.raters)
    shares: list[list[list[Item]]] = [[] for _ in range(count)]
    for place, block in enumerate(blocks):
        shares[place % count].append(block)
        if count > 1 and place < round(design.overlap * len(blocks)):
            shares[(place + 1 + place // count % (count - 1)) % count].append(block)
    return shares


def _queue(blocks: Sequence[list[Item]], questionnaire: Questionnaire, checks: int, draw: random.Random) -> list[Item]:
    queue = [item for block in draw.sample(blocks, len(blocks)) for item in draw.sample(block, len(block))]
    for _ in range(checks):
        place = draw.randrange(len(queue))
        queue.insert(place + 1, _attention_check(queue[place], questionnaire.asked_of(len(queue[place].replies)), draw))
    return queue


def _attention_check(like: Item, questions: Sequence[Question], draw: random.Random) -> Item:
    expected = draw.randrange(2)
    orders = {
        "scale": f"choose {expected + 1} on every scale",
        "preference": f"choose reply {SIDES[expected]}",
        "spans": f"mark the word {CHECK_WORD} and nothing else",
    }
    asked = " and ".join(dict.fromkeys(orders[question.kind] for question in questions))
    reply = ShownReply(text=f"To show that you are reading, please {asked}.")
    return like.model_copy(update={"replies": [reply] * len(like.replies), "expected": expected})
