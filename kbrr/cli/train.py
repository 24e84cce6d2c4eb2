"""`kbrr train`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from kbrr.cli import options
from kbrr.errors import InputError, unknown_name

if TYPE_CHECKING:
    from kbrr.specs.schema import Recipe

_TAGGER, _CHECKER, _OVERALL = "tagger", "checker", "overall"


def train(
    task: Annotated[str, Argument(help="A task's name, a spec file, `tagger`, `checker` or `overall`.")],
    recipe: Annotated[str, Option(help="`full` is the paper's. `lora`, or for the tagger `cpu`, fits a CPU.")] = "full",
    base: options.Base = None,
    epochs: options.Epochs = None,
    limit: options.TrainingLimit = None,
    data: Annotated[Path | None, Option(help="For the tagger: the span JSONL to learn from.")] = None,
    valid: Annotated[Path | None, Option(help="For the tagger: the span JSONL that decides when to stop.")] = None,
    out: Annotated[Path | None, Option(help="By default, checkpoints/TASK in the data folder.")] = None,
    device: options.Device = None,
) -> None:
    """Fine-tune a task's model or a tagger, or fit the checker or `overall`. Repeat a fine-tuning to resume it."""
    changes = {"base": base, "epochs": epochs, "limit": limit}
    if task == _TAGGER:
        if data is None or valid is None:
            raise InputError("The tagger learns from labelled spans", "Give --data and --valid.")
        print(_train_tagger(data, valid, recipe, changes, out))
    elif data or valid:
        raise InputError("--data and --valid are for the tagger", "A task's spec names its own data.")
    elif task == _CHECKER:
        from kbrr.locations import checkpoint_home
        from kbrr.training.checker import train_checker

        folder = out or checkpoint_home(_CHECKER)
        train_checker(folder, base, limit)
        print(folder)
    elif task == _OVERALL:
        from kbrr.locations import checkpoint_home
        from kbrr.training.overall import train_overall

        folder = out or checkpoint_home(_OVERALL)
        train_overall(folder, limit)
        print(folder)
    else:
        print(_train_task(task, recipe, changes, out))


def _chosen(recipes: Mapping[str, "Recipe"], name: str, changes: Mapping[str, Any]) -> "Recipe":
    from kbrr.specs.loading import changed_recipe

    if name not in recipes:
        raise unknown_name("recipe", name, recipes)
    return changed_recipe(recipes[name], **changes)


def _train_task(task: str, recipe: str, changes: Mapping[str, Any], out: Path | None) -> Path:
    from kbrr.locations import checkpoint_home
    from kbrr.progress import note
    from kbrr.specs.loading import load_task

    spec = load_task(task)
    if not spec.recipes:
        scheme, _, owner = (spec.model or "").partition(":")
        remedy = f"It uses the model of `kbrr train {owner}`." if scheme == "trained" else "Add one to a spec."
        raise InputError(f"The task {spec.name} has no training recipe", remedy)
    chosen, folder = _chosen(spec.recipes, recipe, changes), out or checkpoint_home(spec.name)

    from kbrr.models.devices import best_device
    from kbrr.training.seq2seq import train_seq2seq

    if chosen.lora is None and "lora" in spec.recipes and best_device().type == "cpu":
        note("This recipe is meant for a GPU, and there is none. `--recipe lora` fits a CPU.")
    train_seq2seq(spec, chosen, folder)
    is_default = out is None and spec.model == f"trained:{spec.name}"
    note(f"Run it with: kbrr bench run {task}" + ("" if is_default else f" --model {folder}"))
    return folder


def _train_tagger(data: Path, valid: Path, recipe: str, changes: Mapping[str, Any], out: Path | None) -> Path:
    from kbrr.locations import checkpoint_home
    from kbrr.models.sources import CARD_FILE
    from kbrr.progress import note
    from kbrr.records import LABELS
    from kbrr.training.tagger import RECIPES, train_tagger

    folder = out or checkpoint_home(_TAGGER)
    train_tagger(data, valid, _chosen(RECIPES, recipe, changes), folder)
    results = json.loads((folder / CARD_FILE).read_bytes())["results"]
    for label in (*LABELS, "micro"):
        note(
            f"{label:9}"
            + "".join(f"  {name} {results[f'valid_{label}_{name}']:5.1f}" for name in ("precision", "recall", "f1"))
        )
    note(f"These are span scores against {valid}. Use the model with: kbrr tag --tagger {folder}")
    return folder
