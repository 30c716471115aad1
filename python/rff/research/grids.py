"""The cells of each experiment: which model is trained on what, and scored on what."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from .recipe import Recipe

TABLE_3 = (
    (0, 14), (1, 13), (2, 12), (3, 11),
    (0, 7, 14), (1, 7, 13), (2, 7, 12), (3, 7, 11),
    (0, 4, 10, 14), (1, 5, 9, 13),
    tuple(range(15)),
)  # fmt: skip
TABLE_4 = {
    1: {"mda": 0.833, "ann": 0.723, "lccnn": 0.657, "hccnn": 0.742},
    2: {"mda": 0.943, "ann": 0.857, "lccnn": 0.823, "hccnn": 0.859},
    3: {"mda": 0.961, "ann": 0.957, "lccnn": 0.930, "hccnn": 0.950},
    4: {"mda": 0.967, "ann": 0.970, "lccnn": 0.957, "hccnn": 0.958},
    15: {"mda": 0.974, "ann": 0.964, "lccnn": 0.967, "hccnn": 0.958},
}
PAPER_SNRS_DB = (5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 20, 25, 30, 35, None)
"""None is the SNR as captured."""
MIDDLE_CHANNEL = 18


@dataclass(frozen=True)
class Budget:
    """Bursts for each device: in all to train and validate on, and by channel to evaluate."""

    training: int
    validation: int
    evaluation: int
    recipe: Recipe = field(default_factory=Recipe)
    most_sets: int = 15
    """Of each number of channels."""
    multi_channel_factor: int = 15
    """Experiment C's multi-channel models train on this many times `training`."""
    multi_channel_epochs: int | None = None
    """And for at most so many epochs, if not the recipe's."""


@dataclass(frozen=True)
class Size:
    simulated_bursts: int
    """For each device and channel."""
    budget: Budget
    overrides: dict[str, Budget] = field(default_factory=dict)
    snrs_db: Sequence[int | None] = PAPER_SNRS_DB
    realisations: int = 100
    repeats: int = 3


SIZES = {
    "paper": Size(6500, Budget(5000, 500, 1000)),
    "reduced": Size(
        780,
        Budget(600, 60, 60, Recipe(batch_size=64, most_epochs=60), multi_channel_factor=5),
        {
            "lccnn": Budget(600, 60, 60, Recipe(1e-3, 32, most_epochs=7), 15, 5, 2),
            "hccnn": Budget(450, 30, 30, Recipe(3e-4, 8, most_epochs=2, anneals=True), 15, 5, 1),
        },
        snrs_db=(5, 10, 20, 30, None),
        realisations=10,
    ),
    "small": Size(
        195, Budget(150, 15, 30, Recipe(batch_size=32, most_epochs=60), 1, 5), realisations=10
    ),
    "tiny": Size(
        26, Budget(15, 2, 2, Recipe(batch_size=32, most_epochs=2), 1, 2), {}, (10, None), 2, 1
    ),
}


@dataclass(frozen=True)
class Cell:
    model: str
    channels: tuple[int, ...]
    budget: Budget
    evaluation_channels: tuple[int, ...]
    snr_db: int | None = None
    realisations: int = 1
    receivers: tuple[str, ...] = ()
    """To train on; if any are named, results come by receiver and not by channel."""

    @property
    def name(self) -> str:
        channels = "all" if len(self.channels) > 4 else "+".join(map(str, self.channels))
        return "_".join(
            [self.model, channels, *([] if self.snr_db is None else [f"{self.snr_db}dB"])]
        )


def within(size: Size, training: int, validation: int) -> Size:
    """Cut to what one channel holds, since more channels must not mean more bursts."""

    def cut(budget: Budget) -> Budget:
        return replace(
            budget,
            training=min(budget.training, training),
            validation=min(budget.validation, max(validation, 1)),
        )

    overrides = {model: cut(budget) for model, budget in size.overrides.items()}
    return replace(size, budget=cut(size.budget), overrides=overrides)


def _budget(size: Size, model: str) -> Budget:
    return size.overrides.get(model, size.budget)


def _some(sets: list[tuple[int, ...]], most: int) -> list[tuple[int, ...]]:
    return (
        sets
        if len(sets) <= most
        else [sets[(2 * i + 1) * len(sets) // (2 * most)] for i in range(most)]
    )


def channel_cells(
    models: Sequence[str], size: Size, channels: Sequence[int], multi: bool
) -> list[Cell]:
    """Experiment A, and with `multi` the channel sets of B as well."""
    sets: list[tuple[int, ...]] = [(channel,) for channel in channels]
    if multi:
        sets += [
            s
            for s in (tuple(11 + i for i in paper) for paper in TABLE_3[:-1])
            if set(s) < set(channels)
        ]
        sets += [tuple(channels)] * (len(channels) > 1)
    return [
        Cell(model, chosen, _budget(size, model), tuple(channels))
        for model in models
        for count in sorted({len(s) for s in sets})
        for chosen in _some([s for s in sets if len(s) == count], _budget(size, model).most_sets)
    ]


def noise_cells(models: Sequence[str], size: Size, channels: Sequence[int]) -> list[Cell]:
    single = (min(channels, key=lambda channel: abs(channel - MIDDLE_CHANNEL)),)
    cells = []
    for model in models:
        budget = _budget(size, model)
        factor = min(budget.multi_channel_factor, len(channels))
        epochs = budget.multi_channel_epochs or budget.recipe.most_epochs
        wide = replace(
            budget,
            training=factor * budget.training,
            validation=factor * budget.validation,
            recipe=replace(budget.recipe, most_epochs=epochs),
        )
        for snr_db in size.snrs_db:
            realisations = 1 if snr_db is None else size.realisations
            cells.append(Cell(model, single, budget, single, snr_db, realisations))
            cells.append(Cell(model, tuple(channels), wide, single, snr_db, realisations))
    return cells


def receiver_cells(
    models: Sequence[str], size: Size, channels: Sequence[int], choices: Sequence[tuple[str, ...]]
) -> list[Cell]:
    return [
        Cell(model, tuple(channels), _budget(size, model), tuple(channels), receivers=receivers)
        for model in models
        for receivers in choices
    ]
