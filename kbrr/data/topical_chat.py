"""Topical-Chat: one example per turn from the sixth on, with one sentence of oracle knowledge."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import regex

from kbrr.data.downloads import require
from kbrr.errors import InputError, first_few, first_line, quantity
from kbrr.locations import cache_home, data_home
from kbrr.progress import note
from kbrr.records import Example
from kbrr.storage import fingerprint, write_text
from kbrr.text.sentences import sentences
from kbrr.text_files import read_text

_CONTEXT_TURNS = 5
_LEAD_KINDS = ("shortened_wiki_lead_section", "summarized_wiki_lead_section")
_ARTICLE_SECTIONS = ("AS1", "AS2", "AS3", "AS4")
_BEGIN_SPACING = [
    (regex.compile(r"& ?[lr]dquo ?;"), '"'),
    (regex.compile(r"(?<=[($\[]) | (?=[)\];:%,?!]|\.(?!\w)|(?:['’](?:s|re|ve|ll|d|m)|n['’]t)\b)"), ""),
    (regex.compile(r"(?<=\w) - (?=\w)"), "-"),
    (regex.compile(r'" ([^"]+?) "'), r'"\1"'),
]
_MIN_POOL_WORDS = 4
_CHOICE_VERSION = 1


@dataclass(frozen=True)
class Turn:
    conversation: str
    index: int
    context: tuple[str, ...]
    content: Mapping[str, Any]

    @property
    def reader(self) -> tuple[str, str]:
        return self.conversation, self.content["agent"]

    def example(self, knowledge: str, similarity: float) -> Example:
        fields = {
            "turn": self.index + 1,
            "similarity": round(similarity, 4),
            "knowledge_source": ", ".join(self.content.get("knowledge_source", [])),
            "turn_rating": self.content.get("turn_rating", ""),
        }
        return Example(
            id=f"{self.conversation}:{self.index + 1}",
            group=self.conversation,
            context=self.context,
            knowledge={"knowledge": knowledge},
            references=(self.content["message"].strip(),),
            fields=fields,
        )


def load_open(split: str) -> list[Example]:
    """Knowledge from the speaker's Wikipedia leads and from the sentences that BEGIN published."""
    turns = read_turns(split)
    reading_sets = json.loads(require(f"topical-chat/reading_sets/pre-build/{split}.json").read_bytes())
    wiki = json.loads(require("topical-chat/src/wiki/wiki.json").read_bytes())
    leads = {(kind, number): sentences(text) for kind in _LEAD_KINDS for text, number in wiki[kind].items()}

    def own_sentences(conversation: str, agent: str) -> list[str]:
        sections = reading_sets[conversation][agent].values()
        keys = [(kind, section[kind]) for section in sections for kind in _LEAD_KINDS if kind in section]
        return [sentence for key in keys for sentence in leads[key]]

    every_lead = [sentence for lead in leads.values() for sentence in lead]
    return _closest_sentences(turns, own_sentences, shared=begin_pool(), background=every_lead)


def load_built(split: str) -> list[Example]:
    """Knowledge from the reading sets that the user built with their own Reddit credentials."""
    path = data_home() / f"topical-chat/reading_sets/post-build/{split}.json"
    if not path.exists():
        raise InputError(
            f"The task topical-chat needs the built reading sets, and {path} is missing",
            "Build them as https://github.com/alexa/Topical-Chat describes (it takes Reddit credentials) and "
            "copy them there, or use the task topical-chat-open, which needs no credentials.",
        )
    turns = read_turns(split)
    enriched = data_home() / f"topical-chat/TopicalChatEnriched/{split}.json"
    with _blaming(path):
        reading_sets = json.loads(read_text(path))
        _require_whole(reading_sets, {turn.conversation for turn in turns}, path)
        if not enriched.exists():
            return _closest_sentences(turns, lambda key, agent: _built_sentences(reading_sets[key], agent))
    with _blaming(enriched):
        annotations = json.loads(read_text(enriched))
        return [_follow_pointer(turn, annotations, reading_sets[turn.conversation]) for turn in turns]


def read_turns(split: str, first: int = _CONTEXT_TURNS) -> list[Turn]:
    conversations = json.loads(require(f"topical-chat/conversations/{split}.json").read_bytes())
    turns = []
    for key, conversation in conversations.items():
        messages = [turn["message"].strip() for turn in conversation["content"]]
        for index in range(first, len(messages)):
            context = tuple(messages[max(0, index - _CONTEXT_TURNS) : index])
            turns.append(Turn(key, index, context, conversation["content"][index]))
    return turns


def begin_pool() -> list[str]:
    """The distinct knowledge sentences of BEGIN's Topical-Chat dev file, with its token spacing undone."""
    header, *lines = require("begin/topicalchat/begin_dev_tc.tsv").read_text(encoding="utf-8").split("\n")
    column = header.split("\t").index("knowledge")
    pool: dict[str, str] = {}
    for text in dict.fromkeys(line.split("\t")[column] for line in lines if line):
        for pattern, replacement in _BEGIN_SPACING:
            text = pattern.sub(replacement, text)
        for sentence in sentences(text):
            if len(sentence.split()) >= _MIN_POOL_WORDS:
                # The file spaces one sentence in several ways.
                pool.setdefault(regex.sub(r"\W", "", sentence.lower()), sentence.lstrip("- "))
    return list(pool.values())


def _closest_sentences(
    turns: Sequence[Turn],
    own_sentences: Callable[[str, str], list[str]],
    shared: Sequence[str] = (),
    background: Sequence[str] = (),
) -> list[Example]:
    """Give each turn the candidate nearest to it by TF-IDF cosine. `background` only informs the IDF."""
    sentences_of = {reader: own_sentences(*reader) for reader in dict.fromkeys(turn.reader for turn in turns)}
    texts = list(
        dict.fromkeys(
            [*shared, *background, *(text for reader_sentences in sentences_of.values() for text in reader_sentences)]
        )
    )
    row_of = {text: row for row, text in enumerate(texts)}
    own_rows = {
        reader: [row_of[text] for text in reader_sentences] for reader, reader_sentences in sentences_of.items()
    }
    messages = [turn.content["message"] for turn in turns]
    # Choosing takes longer than all the rest of repeating a finished run.
    inputs = [_CHOICE_VERSION, texts, len(shared), messages, [own_rows[turn.reader] for turn in turns]]
    saved = cache_home() / f"knowledge-{fingerprint(inputs)}.json"
    if not saved.exists():
        shared_rows = [row_of[text] for text in shared]
        candidates = (np.array(own_rows[turn.reader] + shared_rows) for turn in turns)
        write_text(saved, json.dumps(list(_nearest(messages, texts, candidates))))
    chosen = json.loads(saved.read_bytes())
    return [turn.example(texts[row], similarity) for turn, (row, similarity) in zip(turns, chosen, strict=True)]


def _nearest(
    messages: Sequence[str], texts: Sequence[str], candidates: Iterator[np.ndarray]
) -> Iterator[tuple[int, float]]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer()
    vectors = vectorizer.fit_transform(texts).T.tocsr()
    for start in range(0, len(messages), 1000):
        similarities = (vectorizer.transform(messages[start : start + 1000]) @ vectors).toarray()
        for row, columns in zip(similarities, candidates, strict=False):
            # Rounding lets the first of equal candidates win on every machine.
            best = int(columns[row[columns].round(9).argmax()])
            yield best, float(row[best])


def _require_whole(reading_sets: Mapping[str, Any], conversations: set[str], path: Path) -> None:
    """Parts that a build could not download are named, since each turn's knowledge is chosen from what is there."""
    remedy = "Run the build to its end, with Reddit credentials, and copy its file there."
    if absent := sorted(conversations - reading_sets.keys()):
        raise InputError(f"{path} lacks {quantity(len(absent), 'conversation')}: {first_few(absent)}", remedy)
    used = [reading_sets[key] for key in conversations]
    sections = [
        section for reading_set in used for agent in ("agent_1", "agent_2") for section in reading_set[agent].values()
    ]
    facts = [[fact for fact in section["fun_facts"] if _is_text(fact)] for section in sections]
    if not all(isinstance(_lead(section), str) for section in sections):
        raise InputError(f"{path} is not built: it has ids where the texts should be", remedy)
    lacking = {
        "Wikipedia leads": (sum(not _lead(section) for section in sections), len(sections)),
        "lists of fun facts": (facts.count([]), len(sections)),
        "articles": (
            sum(not reading_set.get("article", {}).keys() & set(_ARTICLE_SECTIONS) for reading_set in used),
            len(used),
        ),
    }
    if lacking["lists of fun facts"][0] == len(sections):
        raise InputError(f"{path} has no fun facts", remedy)
    if counts := [f"{count:,} of {whole:,} {part}" for part, (count, whole) in lacking.items() if count]:
        note(f"{path} lacks {' and '.join(counts)}, so its knowledge differs from that of a whole build.")


def _lead(section: Mapping[str, Any]) -> str:
    return next((section[kind] for kind in _LEAD_KINDS if kind in section), "")


def _is_text(fact: str | None) -> bool:
    """A fun fact that was not downloaded is empty, or is still its Reddit id."""
    return bool(fact) and not str(fact).startswith("t3_")


def _built_sentences(reading_set: Mapping[str, Any], agent: str) -> list[str]:
    found = []
    for section in reading_set[agent].values():
        found += sentences(_lead(section)) + [fact.strip() for fact in section["fun_facts"] if _is_text(fact)]
    for name in _ARTICLE_SECTIONS:
        found += sentences(reading_set.get("article", {}).get(name, ""))
    return found


def _follow_pointer(turn: Turn, annotations: Mapping[str, Any], reading_set: Mapping[str, Any]) -> Example:
    pointer = annotations[turn.conversation]["content"][turn.index]["gt_turn_ks"]
    sections = reading_set["article" if pointer["ds"] == "article" else turn.content["agent"]]
    section = sections[pointer["section"]]
    if pointer["ds"] == "fun_facts":
        text = section["fun_facts"][pointer["index"]]
    else:
        whole = section if pointer["ds"] == "article" else _lead(section)
        text = whole[pointer["start_index"] : pointer["end_index"] + 1]
    return turn.example(text.strip(), pointer["score"])


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} does not fit this split's conversations ({type(error).__name__}: {first_line(error)})",
            "Build or download it again from the current Topical-Chat release.",
        ) from error
