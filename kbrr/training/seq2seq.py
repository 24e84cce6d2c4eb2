"""Fine-tunes a task's encoder-decoder model, with the knowledge in its input and no bias."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor
from transformers import AutoModelForSeq2SeqLM, Trainer

from kbrr.data.corpora import examples_fingerprint, load_split, spread_sample, whole_split
from kbrr.errors import InputError
from kbrr.generators.seq2seq.batches import collate, embeddings_at
from kbrr.generators.seq2seq.generator import check_model
from kbrr.generators.seq2seq.layout import Layout
from kbrr.models import training_record
from kbrr.models.devices import padded
from kbrr.models.loading import load_tokenizer, load_trainable
from kbrr.models.sources import resolve
from kbrr.records import Example
from kbrr.specs.schema import Recipe, TaskSpec
from kbrr.training.loop import IGNORED_LABEL, TrainingJob

_VALIDATION_EXAMPLES = 100


class _BucketTrainer(Trainer):
    def compute_loss(self, model: Any, inputs: dict[str, Tensor], *args: Any, **kwargs: Any) -> Any:
        encoder = self.accelerator.unwrap_model(model).get_encoder()
        embedded = {
            "inputs_embeds": embeddings_at(encoder, inputs["tokens"], inputs["positions"]),
            "attention_mask": inputs["attention_mask"],
            "labels": inputs["labels"],
        }
        return super().compute_loss(model, embedded, *args, **kwargs)


def train_seq2seq(task: TaskSpec, recipe: Recipe, out: Path) -> None:
    if task.corpus.train_split is None or task.decoding is None:
        raise InputError(f"The task {task.name} has no training split", "Set corpus.train_split in its spec.")
    max_tokens = task.decoding.max_tokens
    base = resolve(recipe.base)
    check_model(base.config(), recipe.base, max_tokens)
    training = training_examples(task, recipe)
    valid_split = task.corpus.valid_split
    validation = spread_sample(whole_split(task, valid_split), _VALIDATION_EXAMPLES) if valid_split else None
    settings = {
        "task": task.name,
        "base": base.identity,
        "data": {
            "split": task.corpus.train_split,
            "examples": len(training),
            "fingerprint": examples_fingerprint(training),
        },
        "layout": {name: segment.model_dump(exclude_defaults=True) for name, segment in task.layout.items()},
        "max_tokens": max_tokens,
    }
    job = TrainingJob(out, recipe, settings)
    with job.claimed() as unfinished:
        if not unfinished:
            return
        tokenizer = load_tokenizer(base)
        layout = Layout(task.layout, tokenizer, base.config().get("max_position_embeddings"))

        def batch_of(examples: list[Example]) -> dict[str, Tensor]:
            targets = [layout.target(example.references[0], max_tokens) for example in examples]
            inputs = collate([layout.encode(example) for example in examples])
            return inputs | {"labels": padded(targets, IGNORED_LABEL)}

        (out / training_record.FILE).write_bytes(training_record.record_of(training))
        load_model = functools.partial(load_trainable, AutoModelForSeq2SeqLM, base)
        job.train(load_model, tokenizer, base, (training, validation), batch_of, _BucketTrainer)


def training_examples(task: TaskSpec, recipe: Recipe) -> Sequence[Example]:
    examples = load_split(task, task.corpus.train_split)
    for name, minimum in recipe.at_least.items():
        examples = [example for example in examples if example.fields.get(name, -float("inf")) >= minimum]
        if not examples:
            raise InputError(
                f"No training example has a field {name!r} of at least {minimum}", "Change the recipe's `at_least`."
            )
    if recipe.limit is not None:
        examples = spread_sample(examples, recipe.limit)
    if unanswered := next((example for example in examples if not example.references), None):
        raise InputError(f"The training example {unanswered.id!r} has no reference", "Add one, or remove it.")
    return examples
