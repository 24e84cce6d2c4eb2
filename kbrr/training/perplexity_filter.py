"""The thesis's FD filter: keep the replies that a fine-tuned language model finds neither rote nor odd."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor
from transformers import AutoModelForCausalLM

from kbrr.data.corpora import examples_fingerprint, spread_sample
from kbrr.data.hotel.store import FILTERED_SPLITS, Store
from kbrr.errors import InputError
from kbrr.locations import checkpoint_home
from kbrr.models.devices import padded
from kbrr.models.language_model import LanguageModel
from kbrr.models.loading import load_tokenizer, load_trainable
from kbrr.models.sources import ModelSource, resolve
from kbrr.progress import progress
from kbrr.records import Example
from kbrr.specs.schema import Recipe
from kbrr.storage import fingerprint
from kbrr.training.loop import IGNORED_LABEL, TrainingJob

KEPT_PERCENTILES = (30, 70)
_TRAINING_TOKENS = 256
_ROWS_AT_ONCE = 500
_EXAMPLES_SHOWN = 3


def filter_store(store: Store, recipe: Recipe) -> dict[str, Any]:
    """Score training and validation replies, and record the range to keep. The test set is never read."""
    training: Sequence[Example] = store.split("train")
    if not training:
        raise InputError("The import has no training replies", "Import an export that has replies.")
    model = _fine_tuned(training if recipe.limit is None else spread_sample(training, recipe.limit), recipe)
    if store.fact("filter_model") != model.identity:
        with store.database:
            store.database.execute("UPDATE splits SET perplexity = NULL")
            store.set_fact("kept_perplexities", None)
            store.set_fact("filter_model", model.identity)
    _score_replies(store, model)
    low, high = np.percentile(_perplexities(store, "train"), KEPT_PERCENTILES).tolist()
    with store.database:
        store.set_fact("kept_perplexities", [low, high])
    tables = {}
    for split in FILTERED_SPLITS:
        values = _perplexities(store, split)
        tables[split] = {"before": _described(values), "after": _described(values[(low <= values) & (values <= high)])}
    ends = {"lowest": _extreme_replies(store, "ASC"), "highest": _extreme_replies(store, "DESC")}
    return {"kept_perplexities": [low, high], "splits": tables, **ends}


def _fine_tuned(training: Sequence[Example], recipe: Recipe) -> ModelSource:
    base = resolve(recipe.base)
    settings = {
        "base": base.identity,
        "data": {"examples": len(training), "fingerprint": examples_fingerprint(training)},
    }
    out = checkpoint_home(f"filter-{fingerprint([settings, recipe.model_dump()])[:8]}")
    job = TrainingJob(out, recipe, settings)
    with job.claimed() as unfinished:
        if unfinished:
            tokenizer = load_tokenizer(base)

            def batch_of(examples: list[Example]) -> dict[str, Tensor]:
                replies = (tokenizer.encode(example.references[0], add_special_tokens=False) for example in examples)
                rows = [[tokenizer.bos_token_id, *reply][:_TRAINING_TOKENS] for reply in replies]
                return {"input_ids": padded(rows, 0), "labels": padded(rows, IGNORED_LABEL)}

            job.train(lambda: load_trainable(AutoModelForCausalLM, base), tokenizer, base, (training, None), batch_of)
    return resolve(str(out))


def _score_replies(store: Store, model: ModelSource) -> None:
    """Each chunk is saved as it is scored, so an interrupted filter goes on."""
    unscored = "FROM splits JOIN reviews USING (number) WHERE split IN ('train', 'valid') AND perplexity IS NULL"
    [(count,)] = store.database.execute(f"SELECT count(*) {unscored}")
    if not count:
        return
    scorer, last = LanguageModel(model), 0
    query = f"SELECT number, response {unscored} AND number > ? ORDER BY number LIMIT {_ROWS_AT_ONCE}"
    with progress("Scoring replies", count) as advance:
        while rows := store.database.execute(query, [last]).fetchall():
            numbers, replies = zip(*rows, strict=True)
            # Rounded, so that copies of one reply fall on one side of a bound, whatever batch they were in.
            values = [float(f"{value:.4g}") for value in scorer.perplexities(replies)]
            with store.database:
                store.database.executemany(
                    "UPDATE splits SET perplexity = ? WHERE number = ?", zip(values, numbers, strict=True)
                )
            last = numbers[-1]
            advance(len(rows))


def _perplexities(store: Store, split: str) -> np.ndarray:
    rows = store.database.execute("SELECT perplexity FROM splits WHERE split = ?", [split])
    return np.fromiter((value for (value,) in rows), float)


def _described(values: np.ndarray) -> dict[str, float | None]:
    names = ["mean", "sd", "min", "25%", "50%", "75%", "max"]
    if len(values) < 2:
        return {"count": len(values), **dict.fromkeys(names)}
    figures = [values.mean(), values.std(ddof=1), *np.percentile(values, [0, 25, 50, 75, 100])]
    return {"count": len(values), **dict(zip(names, map(float, figures), strict=True))}


def _extreme_replies(store: Store, order: str) -> list[dict[str, Any]]:
    rows = store.database.execute(
        "SELECT DISTINCT perplexity, response FROM splits JOIN reviews USING (number)"
        f" WHERE split = 'train' ORDER BY perplexity {order} LIMIT {_EXAMPLES_SHOWN}"
    )
    return [{"perplexity": value, "response": reply} for value, reply in rows]
