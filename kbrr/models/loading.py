"""Loads models and tokenizers. No code from a model's repository runs, and no pickle is unrestricted."""

from typing import Any, Literal

import torch
import transformers

from kbrr.errors import InputError, first_line
from kbrr.models.devices import best_device
from kbrr.models.onednn import use_onednn
from kbrr.models.sources import ModelSource

Precision = Literal["float32", "float64", "bfloat16"]
_VOCABULARY_FILES = ("tokenizer.json", "spiece.model", "spm.model", "tokenizer.model", "vocab.txt", "vocab.json")

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load_tokenizer(source: ModelSource, **settings: Any) -> Any:
    """A tokenizer for which `</s>` and the like in a user's text are ordinary text."""
    model = source.weights
    # Some models have no tokenizer_config.json. If their weights are here, it was asked for along with them.
    is_at_hand = model.has_any(_VOCABULARY_FILES) and (model.has_any(["tokenizer_config.json"]) or model.has_weights())
    settings = {"split_special_tokens": True, "local_files_only": is_at_hand} | settings
    return _pretrained(transformers.AutoTokenizer, model, **settings)


def load_trainable(auto_class: Any, source: ModelSource, precision: Precision = "float32", **settings: Any) -> Any:
    """The model, with any adapter merged in. That is done in float32, as its small changes would be rounded away."""
    is_at_hand = source.weights.has_weights()
    model, report = _pretrained(
        auto_class,
        source.weights,
        dtype=getattr(torch, "float32" if source.base else precision),
        weights_only=True,
        output_loading_info=True,
        local_files_only=is_at_hand,
        adapter_kwargs={"local_files_only": is_at_hand},
        **settings,
    )
    model.missing_weights = sorted(name for name in report["missing_keys"] if "pooler" not in name)
    if source.base is None:
        return model
    from peft import PeftModel

    return PeftModel.from_pretrained(model, source.location).merge_and_unload().requires_grad_(True)


def load_for_inference(auto_class: Any, source: ModelSource, precision: Precision = "float32", **settings: Any) -> Any:
    device = best_device()
    model = load_trainable(auto_class, source, precision, **settings)
    if model.missing_weights:
        # transformers would fill the gap with random numbers, and every score would be noise.
        raise InputError(
            f"The model {source.location!r} has no weights for {model.missing_weights[0]}",
            "Name a model that was trained for this job.",
        )
    if source.base:
        model = model.to(getattr(torch, precision))
    model = model.eval().requires_grad_(False).to(device)
    use_onednn(model)
    return model


def window_size(tokenizer: Any, config: Any) -> int:
    """The most tokens that an encoder takes. A tokenizer that was not told says 10**30."""
    return min(tokenizer.model_max_length, getattr(config, "max_position_embeddings", 512))


def _pretrained(auto_class: Any, source: ModelSource, **settings: Any) -> Any:
    try:
        return auto_class.from_pretrained(source.location, revision=source.commit, trust_remote_code=False, **settings)
    except Exception as error:
        raise InputError(
            f"Cannot load the model {source.location!r}: {first_line(error)}",
            "Check its files and the network. kbrr loads no model that needs its own code or pickled objects.",
        ) from error
