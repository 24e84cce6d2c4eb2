"""`kbrr train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kbrr.cli import options


def train(
    task: options.Task,
    recipe: Annotated[
        str, Option(help="One of the task's recipes: `full` is the paper's, `lora` fits a CPU.")
    ] = "full",
    base: options.Base = None,
    epochs: options.Epochs = None,
    limit: options.TrainingLimit = None,
    out: Annotated[Path | None, Option(help="By default, checkpoints/TASK in the data folder.")] = None,
) -> None:
    """Fine-tune a task's model. Repeat the command to resume."""
    from kbrr.errors import InputError, unknown_name
    from kbrr.locations import checkpoint_home
    from kbrr.progress import note
    from kbrr.specs.loading import changed_recipe, load_task

    spec = load_task(task)
    if not spec.recipes:
        scheme, _, owner = (spec.model or "").partition(":")
        remedy = f"It uses the model of `kbrr train {owner}`." if scheme == "trained" else "Add one to a spec."
        raise InputError(f"The task {spec.name} has no training recipe", remedy)
    if recipe not in spec.recipes:
        raise unknown_name(f"recipe of {spec.name}", recipe, spec.recipes)
    chosen = changed_recipe(spec.recipes[recipe], base=base, epochs=epochs, limit=limit)
    folder = out or checkpoint_home(spec.name)

    from kbrr.training.seq2seq import train_seq2seq

    train_seq2seq(spec, chosen, folder)
    is_default = out is None and spec.model == f"trained:{spec.name}"
    note(f"Run it with: kbrr bench run {task}" + ("" if is_default else f" --model {folder}"))
    print(folder)
