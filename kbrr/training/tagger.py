"""Fine-tunes the information-source classifier of Kodama et al. (2023) on any encoder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor
from transformers import AutoModelForTokenClassification

from kbrr.errors import InputError
from kbrr.models.devices import encoder_inputs, padded
from kbrr.models.loading import load_tokenizer, load_trainable
from kbrr.models.sources import resolve
from kbrr.records import Entity
from kbrr.specs.schema import Recipe
from kbrr.storage import fingerprint_all
from kbrr.tagging.bio import TAGS, Window, entities_of, tags_of, windows_of
from kbrr.tagging.span_files import Labelled, read_spans, span_scores
from kbrr.training.loop import IGNORED_LABEL, TrainingJob

_PAPER = Recipe(
    base="FacebookAI/roberta-large",
    learning_rate=1e-5,
    epochs=20,
    batch_size=16,
    accumulation=4,
    warmup_steps=1000,
    schedule="inverse_sqrt",
    max_grad_norm=0.5,
    patience=3,
)
_SMALL = {"base": "FacebookAI/roberta-base", "learning_rate": 1e-4, "epochs": 3, "batch_size": 8, "accumulation": 1}
RECIPES = {
    "full": _PAPER,
    "cpu": _PAPER.model_copy(
        update=_SMALL | {"warmup_steps": 20, "schedule": "linear", "dropout": False, "precision": "auto"}
    ),
}

Tagged = tuple[Window, list[Entity]]


def train_tagger(data: Path, valid: Path, recipe: Recipe, out: Path) -> None:
    training, validation = read_spans(data)[: recipe.limit], read_spans(valid)
    base = resolve(recipe.base)
    described = {"data": _described(training), "valid": _described(validation)}
    job = TrainingJob(out, recipe, {"task": "tagger", "base": base.identity, **described})
    with job.claimed() as unfinished:
        if not unfinished:
            return
        tokenizer = load_tokenizer(base)
        if tokenizer.cls_token_id is None or tokenizer.sep_token_id is None:
            raise InputError(
                f"{recipe.base} has no [CLS] and [SEP] tokens", "Name an encoder such as xlm-roberta-base."
            )
        datasets = _windows(training, tokenizer), _windows(validation, tokenizer)

        def batch_of(batch: list[Tagged]) -> dict[str, Tensor]:
            tags = [
                [IGNORED_LABEL, *tags_of(window.offsets, entities)]
                + [IGNORED_LABEL] * (len(window.tokens) - len(window.offsets) - 1)
                for window, entities in batch
            ]
            inputs = encoder_inputs([window.tokens for window, _ in batch], tokenizer.pad_token_id)
            return inputs | {"labels": padded(tags, IGNORED_LABEL)}

        def measure(predicted: Sequence[Sequence[int]]) -> dict[str, float]:
            rows = zip(datasets[1], predicted, strict=True)
            found = [entities_of(window.offsets, row[1 : 1 + len(window.offsets)]) for (window, _), row in rows]
            scores = span_scores([entities for _, entities in datasets[1]], found)
            return {f"{label}_{name}": value for label, figures in scores.items() for name, value in figures.items()}

        labels = {"id2label": dict(enumerate(TAGS)), "label2id": {tag: number for number, tag in enumerate(TAGS)}}

        def load_model() -> Any:
            return load_trainable(
                AutoModelForTokenClassification, base, "float32", **labels, ignore_mismatched_sizes=True
            )

        job.train(load_model, tokenizer, base, datasets, batch_of, measure=measure)


def _described(labelled: Sequence[Labelled]) -> dict[str, Any]:
    content = ([reply.example.knowledge, reply.response, reply.entities] for reply in labelled)
    return {"responses": len(labelled), "fingerprint": fingerprint_all(content)}


def _windows(labelled: Sequence[Labelled], tokenizer: Any) -> list[Tagged]:
    return [
        (window, [entity for entity in entities if window.offsets[0][0] <= entity.start < window.offsets[-1][1]])
        for example, response, entities in labelled
        for window in windows_of(example, response, tokenizer)
    ]
