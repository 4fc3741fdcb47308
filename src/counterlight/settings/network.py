"""The settings of the network and its training."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from counterlight.settings.data import BUILT_IN
from counterlight.settings.section import ASSUMED, PAPER, TUNED, Section, file_setting, setting

MAX_LAYERS = 8


# fmt: off
class Network(Section):
    kind: Literal["dense", "diffractive", "convolutional"] = setting("dense", "", PAPER, "dense, diffractive or convolutional")
    layers: tuple[Annotated[int, Field(ge=1, le=10_000)], ...] = setting((3, 5, 2), "", PAPER, "inputs with the bias, each dense hidden layer, outputs; unless set, the ends follow the data", min_length=2, max_length=MAX_LAYERS + 1)
    layout: Literal["fixed", "derived"] = setting("fixed", "", PAPER, "fixed, or derived: block sizes, stops and drive follow the layers unless set")


class Training(Section):
    dataset: str = setting("rings", "", PAPER, "rings, xor, arches, digits, or the path of IDX, CSV or NPZ data", min_length=1)
    gradient: Literal["optical", "exact", "in-silico", "hybrid", "spsa", "dfa"] = setting("optical", "", PAPER, "optical, exact, in-silico, hybrid, spsa or dfa")
    loss: Literal["cross-entropy", "mse"] = setting("cross-entropy", "", PAPER, "cross-entropy or mse; Python takes any loss")
    start: str | None = file_setting("an earlier run, whose last weights this one goes on from")
    seed: int = setting(0, "", ASSUMED, "fixes the data, the first weights and the noise", ge=0, lt=2**32)
    epochs: int | None = setting(None, "", ASSUMED, "by default, the data set's own; for real data, about 30,000 samples, or 12,000 for masks", ge=1, le=10_000)
    learning_rate: float | None = setting(None, "", ASSUMED, "by default, the data set's and method's own", gt=0, le=10)
    decay: float = setting(0.0, "", PAPER, "the share of the learning rate that is gone by the last step, along half a cosine", ge=0, le=1)
    optimiser: Literal["adam", "sgd", "rmsprop", "lion"] = setting("adam", "", PAPER, "adam, sgd, rmsprop or lion; Python takes any optax optimiser")
    batch_size: int = setting(20, "", PAPER, "samples for each update", ge=1, le=2000)
    training_points: int | None = setting(None, "", PAPER, "by default, all of a real data set; or 400 drawn, which the batch size must divide", ge=1, le=1_000_000)
    validation_points: int | None = setting(None, "", PAPER, "measured after each epoch; by default 200, or all that is held out", ge=1, le=100_000)
    logit_gain: float = setting(40.0, "", TUNED, "multiplies the outputs before the loss", gt=0, le=1000)
    first_layer: Literal["balanced", "random"] = setting("balanced", "", "assumed: it avoids the stalls of a random start", "how the first matrix starts: balanced, with a bias neuron and the others facing apart; or random")
    initial_spread: float = setting(0.1, "", TUNED, "the standard deviation that the last layer starts with", gt=0, le=10)

    @field_validator("dataset")
    @classmethod
    def _any_case(cls, name: str) -> str:
        return name.strip().lower() if name.strip().lower() in BUILT_IN else name
# fmt: on
