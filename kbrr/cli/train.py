"""`kbrr train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def train(
    task: Annotated[str, Argument(help="A task's name, or a spec file.")],
    recipe: Annotated[
        str, Option(help="One of the task's recipes: `full` is the paper's, `lora` fits a CPU.")
    ] = "full",
    base: Annotated[str | None, Option(help="Start from this model instead of the recipe's.")] = None,
    epochs: Annotated[float | None, Option(help="Replace the recipe's number of epochs.")] = None,
    limit: Annotated[int | None, Option(min=1, help="Train on a fixed sample of this size.")] = None,
    out: Annotated[Path | None, Option(help="By default, checkpoints/TASK in the data folder.")] = None,
) -> None:
    """Fine-tune a task's model. Repeat the command to resume."""
    from kbrr.errors import unknown_name
    from kbrr.locations import checkpoint_home
    from kbrr.progress import note
    from kbrr.specs.loading import load_task, validated
    from kbrr.specs.schema import Recipe

    spec = load_task(task)
    if recipe not in spec.recipes:
        raise unknown_name(f"recipe of {spec.name}", recipe, spec.recipes)
    given = {"base": base, "epochs": epochs, "limit": limit}
    changes = {name: value for name, value in given.items() if value is not None}
    chosen = validated(Recipe, spec.recipes[recipe].model_dump() | changes, "The recipe")
    folder = out or checkpoint_home(spec.name)

    from kbrr.training.seq2seq import train_seq2seq

    train_seq2seq(spec, chosen, folder)
    is_default = out is None and spec.model == f"trained:{spec.name}"
    note(f"Run it with: kbrr bench run {task}" + ("" if is_default else f" --model {folder}"))
    print(folder)
