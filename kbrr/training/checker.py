"""Fits the default checker's weights to people's labels, and to claims that were made false on purpose."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from kbrr.claims.checkers.nli import DEFAULT_MODEL, loaded
from kbrr.claims.checking import statements_in
from kbrr.claims.features import features_of
from kbrr.claims.signs import Signs, signs_of
from kbrr.data import ragtruth
from kbrr.data.ratings import public_ratings
from kbrr.errors import InputError
from kbrr.models.sources import CARD_FILE, CARD_FORMAT, resolve
from kbrr.progress import progress
from kbrr.storage import write_json
from kbrr.text.words import words
from kbrr.training.corruptions import corrupted

Labelled = list[tuple[Signs, bool]]
"""Claims, and whether each is supported."""

_CORRUPTIONS_OF_A_KIND, _WEIGHT_OF_A_CORRUPTION = 100, 0.5
_CLAIMS_AT_ONCE = 500


def train_checker(folder: Path, model: str | None = None, limit: int | None = None) -> None:
    """`limit` is the most responses of each source."""
    if (folder / CARD_FILE).exists() and b'"weights"' not in (folder / CARD_FILE).read_bytes():
        raise InputError(f"{folder} holds another model", "Choose another folder with --out.")
    source = resolve(model or DEFAULT_MODEL)
    sets = {
        "RAGTruth answers": list(_of_ragtruth("qa", limit)),
        "RAGTruth records": list(_of_ragtruth("data2txt", limit)),
        "BEGIN and FaithDial": list(_of_dialogues(limit)),
    }
    made: Labelled = []
    for claims in sets.values():
        supported = [signs for signs, is_supported in claims if is_supported]
        made += [(signs_of(statement), False) for statement in corrupted(supported, limit or _CORRUPTIONS_OF_A_KIND)]
    # A quotation is supported without weighing.
    sets = {
        name: [claim for claim in claims if not claim[0].is_quoted]
        for name, claims in (sets | {"corruptions": made}).items()
    }
    everything = [claim for claims in sets.values() for claim in claims]
    features = []
    with progress("Reading claims", len(everything)) as advance:
        for start in range(0, len(everything), _CLAIMS_AT_ONCE):
            seen = [signs for signs, _ in everything[start : start + _CLAIMS_AT_ONCE]]
            relations = loaded(source).relations([signs.pair for signs in seen])
            features += [features_of(signs, relations[signs.pair]) for signs in seen]
            advance(len(seen))
    counts = [_WEIGHT_OF_A_CORRUPTION if name == "corruptions" else 1 for name, claims in sets.items() for _ in claims]
    card = {
        "format": CARD_FORMAT,
        "model": f"{source.location}@{source.commit}" if source.commit else source.location,
        "claims": {name: len(claims) for name, claims in sets.items()},
        "weights": _fitted(features, [is_supported for _, is_supported in everything], counts),
    }
    write_json(folder / CARD_FILE, card)


def _fitted(
    features: Sequence[Mapping[str, float]], labels: Sequence[bool], counts: Sequence[float]
) -> dict[str, float]:
    from sklearn.linear_model import LogisticRegression

    table = np.array([list(row.values()) for row in features], float)
    regression = LogisticRegression(fit_intercept=False, solver="newton-cholesky").fit(table, labels, counts)
    return dict(zip(features[0], regression.coef_[0].round(3).tolist(), strict=True))


def _of_ragtruth(kind: ragtruth.Kind, limit: int | None) -> Iterator[tuple[Signs, bool]]:
    for labelled in ragtruth.labelled(kind, "even")[:limit]:
        for part, statement in statements_in(labelled.example, labelled.response):
            if part.kind == "fact":
                yield (
                    signs_of(statement),
                    not any(start < part.end and part.start < end for start, end in labelled.spans),
                )


def _of_dialogues(limit: int | None) -> Iterator[tuple[Signs, bool]]:
    """These label whole replies. A bad one shows which claim is at fault only if it has just one."""
    held_out = {tuple(words(rated.response)) for rated in public_ratings("begin-wow", None)}
    for name in ("begin-tc", "begin-cmu", "faithdial"):
        for rated in public_ratings(name, None)[:limit]:
            pairs = statements_in(rated.example, rated.response)
            is_supported = bool(rated.ratings["attributable"][0])
            is_usable = tuple(words(rated.response)) not in held_out and rated.example.cited_passages
            if is_usable and all(part.kind == "fact" for part, _ in pairs) and (is_supported or len(pairs) == 1):
                yield from ((signs_of(statement), is_supported) for _, statement in pairs)
