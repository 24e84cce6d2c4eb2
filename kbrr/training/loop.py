"""The training loop that every kind of model shares: resumable, and never over another job's folder."""

import math
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
import transformers
from accelerate import PartialState
from accelerate.utils import release_memory
from transformers import EarlyStoppingCallback, Trainer, TrainerCallback, TrainingArguments

from kbrr.errors import InputError, KbrrError, quantity
from kbrr.models.devices import best_device, has_fast_bfloat16, is_out_of_memory
from kbrr.models.sources import CARD_FILE, CARD_FORMAT, ModelSource
from kbrr.progress import note, progress
from kbrr.specs.schema import Recipe
from kbrr.storage import differences, exclusive, read_versioned, write_json
from kbrr.training.batch_shapes import BatchShape, batch_shapes

SECONDS_BETWEEN_CHECKPOINTS = 300.0
IGNORED_LABEL = -100
_WORK = "in-progress"
_SAVED_MARK = "complete"


class TrainingJob:
    """One training job in its folder. `settings` is everything that decides the result."""

    def __init__(self, out: Path, recipe: Recipe, settings: Mapping[str, Any]) -> None:
        self.out, self.recipe = out, recipe
        self.settings = {**settings, "recipe": recipe.model_dump(mode="json", exclude={"base"}, exclude_none=True)}
        self._work = out / _WORK
        self._bfloat16 = recipe.precision == "auto" and has_fast_bfloat16(best_device())
        if best_device().index is not None:
            os.environ["ACCELERATE_TORCH_DEVICE"] = str(best_device())
        self._is_main = PartialState(cpu=best_device().type == "cpu").is_main_process
        self._shapes = batch_shapes(recipe, PartialState().num_processes)

    @contextmanager
    def claimed(self) -> Iterator[bool]:
        """Hold the folder, and yield whether there is still training to do."""
        with ExitStack() as stack:
            with PartialState().main_process_first():
                if self._is_main:
                    stack.enter_context(exclusive(self.out))
                    self._claim()
            finished = (self.out / CARD_FILE).exists()
            if finished:
                note(f"{self.out} is already trained with these settings.")
            yield not finished

    def train(
        self,
        load_model: Callable[[], Any],
        tokenizer: Any,
        base: ModelSource,
        data: tuple[Any, Any],
        collate: Callable[[list[Any]], Any],
        trainer_class: type = Trainer,
        measure: Callable[[Any], dict[str, float]] | None = None,
    ) -> None:
        """Train on `data`, a training and an optional validation set. Save the model, then its card.

        `measure` scores the predicted labels of the validation set. Its `micro_f1` then decides early stopping.
        """
        patience = self.recipe.patience if data[1] else None
        criterion = "micro_f1" if measure else "loss"
        stop_by = None if patience is None else criterion

        def trained(shape: BatchShape) -> Any:
            transformers.set_seed(self.recipe.seed)
            with progress("Training", self._steps(len(data[0]))) as advance:
                trainer = trainer_class(
                    self._prepared(load_model(), base),
                    self._arguments(shape, stop_by),
                    data_collator=collate,
                    train_dataset=data[0],
                    eval_dataset=data[1],
                    callbacks=[_Checkpoints(advance), *([EarlyStoppingCallback(patience)] if patience else [])],
                    compute_metrics=(lambda result: measure(result.predictions.tolist())) if measure else None,
                    preprocess_logits_for_metrics=(lambda logits, _: logits.argmax(dim=-1)) if measure else None,
                )
                # BART takes the Trainer's token count and ignores it, which would scale its loss by the batch's parts.
                trainer.model_accepts_loss_kwargs = False
                trainer.remove_callback(transformers.PrinterCallback)
                trainer.train(resume_from_checkpoint=self._last_checkpoint())
            return trainer

        trainer = _in_the_largest_that_fits(self._shapes, trained)
        trainer.remove_callback(EarlyStoppingCallback)
        validation = trainer.evaluate(metric_key_prefix="valid") if data[1] else {}
        if self._is_main:
            losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
            results = {
                "steps": trainer.state.global_step,
                "batch_size_per_device": trainer.args.train_batch_size,
                "accumulation": trainer.args.gradient_accumulation_steps,
                "bfloat16": self._bfloat16,
                "last_training_loss": losses[-1] if losses else None,
                **{name: value for name, value in validation.items() if not name.endswith(("_runtime", "_second"))},
            }
            self._save(trainer.accelerator.unwrap_model(trainer.model), tokenizer, results)
        PartialState().wait_for_everyone()

    def _claim(self) -> None:
        records = [path for path in (self.out / CARD_FILE, self._work / CARD_FILE) if path.exists()]
        if not records:
            if any(path.name not in (".lock", _WORK) for path in self.out.iterdir()):
                raise InputError(f"{self.out} holds other files", "Choose a new or empty folder with --out.")
            write_json(self._work / CARD_FILE, {"format": CARD_FORMAT, "settings": self.settings})
        elif changed := differences(read_versioned(records[0], CARD_FORMAT)["settings"], self.settings):
            raise InputError(
                f"{self.out} holds training with other settings: {'; '.join(changed[:3])}",
                "Choose another folder with --out, or delete that one.",
            )

    def _prepared(self, model: Any, base: ModelSource) -> Any:
        if best_device().type == "cpu":
            model.set_attn_implementation("eager")  # The fused kernel's backward pass is slower there.
        if not self.recipe.dropout:
            for module in model.modules():
                if isinstance(module, torch.nn.Dropout):
                    module.p = 0.0
                for name in ("dropout", "activation_dropout"):
                    if isinstance(getattr(module, name, None), float):
                        setattr(module, name, 0.0)
        if (lora := self.recipe.lora) is None:
            return model
        if base.base is not None:
            raise InputError("An adapter cannot be trained on top of another", "Start from a full model.")
        from peft import LoraConfig, get_peft_model

        if self._bfloat16:
            # Autocast would convert these frozen weights at every step.
            for layer in model.modules():
                if isinstance(layer, torch.nn.Linear) and layer is not model.get_output_embeddings():
                    layer.to(torch.bfloat16)
        config = LoraConfig(r=lora.rank, lora_alpha=lora.alpha, lora_dropout=lora.dropout, target_modules="all-linear")
        return get_peft_model(model, config, revision=base.commit)

    def _steps(self, examples: int) -> int:
        per_step = self.recipe.batch_size * self.recipe.accumulation
        return math.ceil(self.recipe.epochs * math.ceil(examples / per_step))

    def _arguments(self, shape: BatchShape, stop_by: str | None) -> TrainingArguments:
        recipe = self.recipe
        arguments = TrainingArguments(
            output_dir=str(self._work),
            learning_rate=recipe.learning_rate,
            num_train_epochs=recipe.epochs,
            per_device_train_batch_size=shape.per_device,
            per_device_eval_batch_size=shape.per_device,
            gradient_accumulation_steps=shape.accumulation,
            warmup_steps=recipe.warmup_steps,
            lr_scheduler_type=recipe.schedule,
            max_grad_norm=recipe.max_grad_norm,
            seed=recipe.seed,
            bf16=self._bfloat16,
            use_cpu=best_device().type == "cpu",
            eval_strategy="epoch" if stop_by else "no",
            save_strategy="epoch" if stop_by else "no",
            load_best_model_at_end=bool(stop_by),
            metric_for_best_model=stop_by,
            restore_callback_states_from_checkpoint=bool(stop_by),
            save_total_limit=2,
            logging_steps=25,
            label_names=["labels"],
            remove_unused_columns=False,
            dataloader_pin_memory=False,
            disable_tqdm=True,
            report_to="none",
        )
        # Alone on a machine with several GPUs, the Trainer would give each of them a whole batch.
        arguments._n_gpu = min(1, arguments.n_gpu)
        return arguments

    def _last_checkpoint(self) -> str | None:
        """The newest checkpoint that was written to the end."""
        complete = [mark.parent for mark in self._work.glob(f"checkpoint-*/{_SAVED_MARK}")]
        if not complete:
            return None
        newest = max(complete, key=lambda path: int(path.name.rpartition("-")[2]))
        note(f"Resuming from {newest.name}.")
        return str(newest)

    def _save(self, model: Any, tokenizer: Any, results: Mapping[str, Any]) -> None:
        staged = self._work / "final"
        if self.recipe.lora:
            model.to(torch.float16).save_pretrained(staged, save_embedding_layers=False)
            (staged / "README.md").unlink(missing_ok=True)
        else:
            model.save_pretrained(staged)
            tokenizer.save_pretrained(staged)
        # A folder counts as a model once it has a configuration, so that moves last.
        for path in sorted(staged.iterdir(), key=lambda path: path.name.endswith("config.json")):
            path.replace(self.out / path.name)
        versions = {name: version(name) for name in ("kbrr", "torch", "transformers", "peft")}
        card = {"format": CARD_FORMAT, "settings": self.settings, "results": results, "versions": versions}
        write_json(self.out / CARD_FILE, card)
        shutil.rmtree(self._work)


def _in_the_largest_that_fits(shapes: Sequence[BatchShape], train: Callable[[BatchShape], Any]) -> Any:
    for shape in shapes:
        try:
            return train(shape)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
        if PartialState().num_processes > 1:  # The others have not run out, and would wait for this one.
            break
        note(f"A batch of {shape.per_device} does not fit in memory. Each update is made in more and smaller parts.")
        release_memory()
    raise KbrrError(
        f"There is not enough memory to train on {quantity(shape.per_device, 'example')} at a time",
        "Free some, use `--recipe lora`, or lower the recipe's batch_size and raise its accumulation.",
    )


class _Checkpoints(TrainerCallback):
    """Saves by the clock, since a step takes milliseconds on one machine and a minute on another."""

    def __init__(self, advance: Callable[[int], None]) -> None:
        self._advance = advance
        self._saved_at = time.monotonic()

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._advance(state.global_step)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        from accelerate.utils import broadcast_object_list

        self._advance(1)
        # Every process must take part in a save, so the first one's clock decides.
        [due] = broadcast_object_list([time.monotonic() - self._saved_at >= SECONDS_BETWEEN_CHECKPOINTS])
        control.should_save = control.should_save or due

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        PartialState().wait_for_everyone()
        (Path(args.output_dir) / f"checkpoint-{state.global_step}" / _SAVED_MARK).touch()
        self._saved_at = time.monotonic()
