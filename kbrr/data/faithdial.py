"""The audit of Dziri et al. (2022): replies of three models and of people, labelled on three dialogue corpora."""

import csv
import io
import re
from dataclasses import dataclass

from kbrr.data.downloads import require, sources
from kbrr.records import Example
from kbrr.storage import fingerprint

CORPORA = ("all", "wow", "topical", "cmu")
# The files spell these in several ways, and join them with commas or full stops.
_LABELS = {"entailment": "entail", "hallucination": "halluc", "generic": "generic", "uncooperative": "uncoop"}


@dataclass(frozen=True)
class Audited:
    example: Example
    system: str
    response: str
    labels: frozenset[str]


def audited(corpus: str) -> list[Audited]:
    """Rows with no label are left out."""
    found = []
    for name in (name for name in sources() if name.startswith("faithdial/")):
        own_corpus = next(corpus for corpus in CORPORA[1:] if re.search(rf"[/_]{corpus}\w*\.csv", name))
        if corpus not in ("all", own_corpus):
            continue
        system = name.split("/")[-2].lower()
        _, *rows = csv.reader(io.StringIO(require(name).read_bytes().decode(), newline=""))
        for number, (knowledge, history, response, label, _) in enumerate(rows, start=1):
            labels = {known for known, stem in _LABELS.items() if stem in label.lower()}
            labels |= {"entailment"} if "partial" in label.lower() else set()
            if labels:
                context = (history.strip(),) if history.strip() else ()
                identifier, sections = f"{own_corpus}-{system}-{number}", {"knowledge": knowledge.strip()}
                example = Example(identifier, fingerprint(sections), context, sections, fields={"corpus": own_corpus})
                found.append(Audited(example, system, response.strip(), frozenset(labels)))
    return found
