"""BERTScore F1. It equals bert-score's on text that fits the model's window and vocabulary."""

import csv
import functools
from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path
from typing import TYPE_CHECKING

from kbrr.errors import InputError
from kbrr.metrics.base import SidedMetric
from kbrr.models.sources import resolve
from kbrr.protocols import Side

if TYPE_CHECKING:
    from kbrr.models.token_embeddings import Embedded, TokenEmbedder

_ENGLISH_DEFAULT = ("distilbert/distilbert-base-uncased", 5)
_OTHER_DEFAULT = ("google-bert/bert-base-multilingual-cased", 9)
_MULTILINGUAL_BERT_LANGUAGES = (
    "af an ar az ba be bg bn br bs ca ce cs cv cy da de el es et eu fa fi fr fy ga gl gu he hi hr ht hu hy id io is it "
    "ja jv ka kk kn ko ky la lb lt lv mg mk ml mn mr ms my nb ne nl nn no oc pa pl pt ro ru sk sl sq sr su sv sw ta te "
    "tg th tl tr tt uk ur uz vi vo yo zh"
).split()
_CHARACTERS_HELD = 400_000


class BertScore(SidedMetric):
    """Mean BERTScore F1."""

    is_neural = True

    def __init__(
        self,
        side: Side,
        language: str = "en",
        model: str | None = None,
        layer: int | None = None,
        rescale: bool = False,
    ) -> None:
        super().__init__(side, language)
        name, tuned = (model, None) if model else _default_model(language)
        self._source = resolve(name)
        config = self._source.config()
        depth = next(
            config[key]
            for key in ("encoder_layers", "num_hidden_layers", "n_layers", "num_layers", "n_layer")
            if key in config
        )
        self._layer = layer if layer is not None else tuned or _tuned_layer(name) or depth
        if not 0 <= self._layer <= depth:
            raise InputError(f"{name!r} has no layer {self._layer}", f"Choose one from 0 to {depth}.")
        self._baseline = _baseline(name, language, self._layer) if rescale else 0.0
        self.worst = -100 * self._baseline / (1 - self._baseline)
        self.signature = f"model:{self._source.identity}|layer:{self._layer}|idf:no|rescale:{self._baseline or 'no'}"

    def similarities(self, responses: Sequence[str], targets: Sequence[str]) -> list[float]:
        places = defaultdict(list)
        for place, (response, target) in enumerate(zip(responses, targets, strict=True)):
            if response.strip():
                places[target].append(place)
        scores = [0.0] * len(responses)
        held: list[int] = []
        size = 0
        for number, (target, target_places) in enumerate(places.items(), start=1):
            held += target_places
            size += len(target) + sum(len(responses[place]) for place in target_places)
            if size > _CHARACTERS_HELD or number == len(places):
                embedded = self._embedder.embed([texts[place] for texts in (responses, targets) for place in held])
                for place in held:
                    score = _f1(embedded[responses[place]], embedded[targets[place]])
                    scores[place] = 100 * (score - self._baseline) / (1 - self._baseline)
                held, size = [], 0
        return scores

    @functools.cached_property
    def _embedder(self) -> "TokenEmbedder":
        from kbrr.models.token_embeddings import TokenEmbedder

        return TokenEmbedder(self._source, self._layer)


def _default_model(language: str) -> tuple[str, int]:
    if language == "en":
        return _ENGLISH_DEFAULT
    if language not in _MULTILINGUAL_BERT_LANGUAGES:
        raise InputError(
            f"BERTScore's default models do not know the language {language!r}",
            "Name one that does, as in bertscore_k:model=FacebookAI/xlm-roberta-base",
        )
    return _OTHER_DEFAULT


def _f1(response: "Embedded", target: "Embedded") -> float:
    similarity = response.vectors @ target.vectors.T
    # To the model, all unknown characters are one token. Different ones must not match.
    for row, unknown_text in response.unknown.items():
        similarity[row, [column for column, other in target.unknown.items() if other != unknown_text]] = 0
    by_response, by_target = similarity[response.words], similarity[:, target.words]
    if not by_response.numel() or not by_target.numel():
        return 0.0
    precision, recall = by_response.amax(dim=1).mean().item(), by_target.amax(dim=0).mean().item()
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _known_names(model: str) -> tuple[str, str]:
    """bert-score lists older models without their organisation."""
    name = model.partition("@")[0]
    return name, name.rpartition("/")[2]


def _tuned_layer(model: str) -> int | None:
    from bert_score.utils import model2layers

    return next((model2layers[name] for name in _known_names(model) if name in model2layers), None)


def _baseline(model: str, language: str, layer: int) -> float:
    folder = Path(str(distribution("bert-score").locate_file("bert_score/rescale_baseline"))) / language
    for name in _known_names(model):
        if (folder / f"{name}.tsv").is_file():
            with (folder / f"{name}.tsv").open(encoding="utf-8") as file:
                return float(list(csv.DictReader(file))[layer]["F"])
    raise InputError(
        f"bert-score has no rescaling baseline for {model!r} in the language {language!r}",
        "Leave `rescale` out, or use a model that has one.",
    )
