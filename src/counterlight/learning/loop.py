"""The epochs of runs that share one compiled program, with a validation after each."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from counterlight.bench.apparatus import precision_of
from counterlight.learning.checkpoints import Checkpoint
from counterlight.learning.history import MAP_INPUTS, History, recorded_steps
from counterlight.learning.losses import LOSSES, Loss
from counterlight.learning.run import Run
from counterlight.learning.steps import Learner, Record, first_states, infer, train_epoch
from counterlight.optics.arrays import cast, stack

Progress = Callable[[int, int], None]
"""Called with the work done so far and the total."""


class Recipe(NamedTuple):
    """What Python may give in place of the settings' own. `train` describes each."""

    optimiser: optax.GradientTransformation | None = None
    loss: Loss | None = None
    schedule: Callable[[Any], Any] | None = None


@cache
def named_optimiser(name: str) -> optax.GradientTransformation:
    """At a rate of 1, so that runs with different learning rates share one compilation."""
    return getattr(optax, name)(1.0)


class Loop:
    """Trains `runs` side by side. Every array has a leading axis of runs.

    Use it inside the bench's `precision_of`.
    """

    def __init__(self, runs: Sequence[Run], recipe: Recipe, map_epochs: Sequence[int]) -> None:
        self.runs, self.recipe, first = runs, recipe, runs[0]
        training = first.settings.training
        self.epochs = training.epochs or 0
        in_plane = first.bench.layers[0] == MAP_INPUTS.shape[1]
        self.mapped = {self.epochs if epoch < 0 else epoch for epoch in map_epochs if in_plane}
        optimiser = recipe.optimiser or named_optimiser(training.optimiser)
        self.rules = optimiser, recipe.loss or LOSSES[training.loss]
        self.learners = jax.device_put(self._gathered(self._learner))
        self.state = first_states(optimiser, self._gathered(lambda run: run.weights))
        self.records: list[Record] = []
        self.measured: dict[str, Future | np.ndarray] = {}

    def run(self, progress: Progress | None = None, folder: Path | None = None) -> History:
        """Train, from the last checkpoint in `folder` if it has one for these very runs."""
        checkpoint, saved, kept = None, -1, recorded_steps(self.runs[0])
        # Measurements have a thread of their own, so that their program compiles beside training's.
        with ThreadPoolExecutor(1) as pool:
            for epoch in range(self.epochs + 1):
                # Epochs that were saved still draw their random numbers, so later ones get theirs.
                batches = self._gathered(self._next_epoch) if epoch else None
                frames = self._frames(epoch)
                if epoch == 1 and folder:
                    checkpoint = Checkpoint(folder, self.runs[0].settings, self._identity(batches))
                    saved = self._resume(checkpoint)
                if epoch <= saved:
                    continue
                if epoch:
                    self._train(batches, kept[kept // self.runs[0].steps == epoch - 1])
                    self._outputs(f"validation{epoch - 1}")
                for name, each in frames.items():
                    self.measured[name] = pool.submit(self._measure, self.state[0], each)
                if checkpoint and checkpoint.is_due(last=epoch == self.epochs):
                    checkpoint.save(self._saved(epoch))
                if progress:
                    progress(epoch, self.epochs)
        return History(
            self._steps(),
            jax.device_get(self.state[0]),
            np.stack([self._outputs(f"validation{n}") for n in range(self.epochs + 1)], axis=1),
            {n: self._outputs(f"map{n}") for n in sorted(self.mapped) if n <= self.epochs},
        )

    def _gathered(self, part: Callable[[Run], Any]) -> Any:
        return cast(stack([part(run) for run in self.runs]), self.runs[0].bench.dtype)

    def _learner(self, run: Run) -> Learner:
        own, given = run.settings.training, self.recipe.optimiser or self.recipe.schedule
        return Learner(
            run.compiled_bench, run.method, 1.0 if given else own.learning_rate, own.logit_gain
        )

    def _next_epoch(self, run: Run) -> tuple:
        *batches, shares = run.next_epoch()
        return *batches, self._rates(len(run.orders) - 1) if self.recipe.schedule else shares

    def _rates(self, epochs_done: int) -> np.ndarray:
        assert self.recipe.schedule is not None
        steps = np.arange(self.runs[0].steps) + epochs_done * self.runs[0].steps
        return np.broadcast_to(jax.vmap(self.recipe.schedule)(steps), steps.shape).astype(float)

    def _frames(self, epoch: int) -> dict[str, list[Any]]:
        """The inputs and the noise of each measurement that follows an epoch."""
        validation = self._gathered(lambda run: run.frames(run.validation.inputs))
        frames = {f"validation{epoch}": [validation]}
        if epoch in self.mapped:
            size = np.prod(validation[0].shape[1:3])
            pieces = np.split(MAP_INPUTS, range(size, len(MAP_INPUTS), size))
            drawn = (partial(Run.frames, inputs=piece, purpose="maps") for piece in pieces)
            frames[f"map{epoch}"] = list(map(self._gathered, drawn))
        return frames

    def _train(self, batches: Any, kept: np.ndarray) -> None:
        self.state, record = train_epoch(*self.rules, self.learners, self.state, batches)
        if len(kept) < (steps := self.runs[0].steps):
            record = jax.tree.map(lambda leaf: np.asarray(leaf)[:, kept % steps], record)
        self.records.append(record)

    def _measure(self, weights: Any, frames: list[Any]) -> np.ndarray:
        with precision_of(self.runs[0].bench):
            batches = np.concatenate([infer(self.learners.bench, weights, *f) for f in frames], 1)
        return batches.reshape(len(self.runs), -1, batches.shape[-1])

    def _outputs(self, name: str) -> np.ndarray:
        """Waits for a measurement."""
        found = self.measured[name]
        return found.result() if isinstance(found, Future) else found

    def _steps(self) -> Record:
        return jax.tree.map(lambda *leaves: np.concatenate(leaves, axis=1), *self.records)

    def _identity(self, batches: Any) -> list[Any]:
        """All that fixes these runs besides their settings. Functions count by their programs."""
        identity = [self.learners, self.state, sorted(self.mapped)]
        if self.recipe.optimiser or self.recipe.loss:
            identity.append(
                train_epoch.lower(*self.rules, self.learners, self.state, batches).as_text()
            )
        return identity + [self._rates(n) for n in range(self.epochs) if self.recipe.schedule]

    def _saved(self, epoch: int) -> dict[str, Any]:
        leaves = jax.tree.leaves((self.state, self._steps()))
        measured = {name: self._outputs(name) for name in self.measured}
        return {"epoch": epoch, **measured, **{f"leaf{n}": each for n, each in enumerate(leaves)}}

    def _resume(self, checkpoint: Checkpoint) -> int:
        """Take up what was saved, and return its last epoch, or −1."""
        if (saved := checkpoint.load()) is None:
            return -1
        structure = jax.tree.structure((self.state, Record(self.state[0], self.state[0], 0)))
        leaves = [saved[f"leaf{n}"] for n in range(structure.num_leaves)]
        state, steps = jax.tree.unflatten(structure, leaves)
        self.state, self.records = jax.device_put(state), [steps]
        self.measured = {n: v for n, v in saved.items() if n.startswith(("validation", "map"))}
        return int(saved["epoch"])
