"""The settings of one training run. docs/training.md lists them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import AfterValidator, Field, create_model, field_validator, model_validator

from ttt_agents.learners import LEARNERS
from ttt_agents.settings.fields import Chance, Section, Whole
from ttt_agents.settings.raw import Override, RawConfig
from ttt_agents.storage.files import FORMAT
from ttt_envs.errors import InputError, one_of, unknown
from ttt_envs.game.game import Game
from ttt_envs.game.seats import SEATS
from ttt_envs.game.variants import variant_name
from ttt_envs.policies.named import NAMES, default_opponent, make_policy

MAX_GAMES = 1 << 18
MOVING_OPPONENTS = ("self", "adversary")  # these follow the learner
WITHIN_OPPONENTS = "opponents."
Seed = Annotated[Whole, Field(ge=0, lt=1 << 32)]


def _word(kind: str, choices: Iterable[str]) -> AfterValidator:
    return AfterValidator(lambda word: one_of(kind, word.lower(), choices))


class OpponentSettings(Section):
    name: str
    weight: float = Field(1.0, gt=0, le=1e9)
    noise: Chance = 0.0
    temperature: float = Field(0.2, ge=1e-3, le=1e3)  # the adversary's
    refresh_every: Whole | None = Field(None, ge=1)  # steps; for `self` and the adversary

    @property
    def is_saved_run(self) -> bool:
        return self.name not in (*NAMES, *MOVING_OPPONENTS)

    @field_validator("name")
    @classmethod
    def _lower_case(cls, name: str) -> str:
        return name.lower() if name.lower() in (*NAMES, *MOVING_OPPONENTS) else name


class GameSettings(Section):
    variant: Annotated[str, AfterValidator(variant_name)] = "normal"
    rows: Whole = 3
    cols: Whole = 3
    line: Whole = 3

    @property
    def game(self) -> Game:
        return Game(self.variant, self.rows, self.cols, self.line)

    @model_validator(mode="after")
    def _is_a_game(self) -> Self:
        Game(self.variant, self.rows, self.cols, self.line)
        return self


class Config(GameSettings):
    """The settings that all learners share. `read_config` adds one section per learner."""

    format: Whole = FORMAT
    label: str | None = Field(None, max_length=500)
    algo: Annotated[str, _word("algo", LEARNERS)] = "ppo"
    seed: Seed = 0
    goal: Annotated[str, _word("goal", ("certified", "optimal", "budget"))] = "certified"
    steps: Whole = Field(3_000_000, ge=1)
    seat: Annotated[str, _word("seat", (*SEATS, "random"))] = "random"
    games: Whole = Field(1024, ge=1, le=MAX_GAMES)
    exploring_starts: Chance = 0.5
    symmetries: bool = True
    opponents: list[OpponentSettings] = Field(min_length=1, max_length=64)
    check_every: Whole | None = Field(None, ge=1)
    checkpoint_seconds: float = Field(10.0, ge=0)
    threads: Whole = Field(1, ge=1, le=256)

    @property
    def sides(self) -> tuple[int, ...]:
        return (0, 1) if self.seat == "random" else (SEATS.index(self.seat),)

    @property
    def learner_settings(self) -> Section:
        settings: Section = getattr(self, self.algo)
        return settings

    def resolved(self) -> dict[str, Any]:
        """Every setting that bears on the run, defaults included, so that later releases rerun it."""
        return {"format": self.format} | self.model_dump(exclude=set(LEARNERS) - {self.algo})

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.resolved(), sort_keys=False, allow_unicode=True)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for opponent in self.opponents:
            if opponent.name in NAMES:
                make_policy(opponent.name, self.game)
        if self.games < len(self.opponents):
            raise ValueError(f"games must be at least the number of opponents, {len(self.opponents)}")
        self.learner_settings.check_against(self.games)
        return self


_sections: dict[str, Any] = {name: (learner.Settings, {}) for name, learner in LEARNERS.items()}
_WithLearners = create_model("Config", __base__=Config, **_sections)


def default_opponents(game: Game) -> list[dict[str, Any]]:
    return [
        {"name": "adversary", "weight": 8},
        {"name": "self", "weight": 1, "noise": 0.2},
        {"name": default_opponent(game), "weight": 1},
    ]


def read_config(raw: RawConfig, overrides: Iterable[Override] = ()) -> Config:
    """Validate `raw` with `overrides` on top. Saved runs among the opponents become absolute paths."""
    dotted = [key for key in raw.data if key.startswith(WITHIN_OPPONENTS)]
    within_opponents = [(key, raw.data.pop(key), raw.origin((key,))) for key in dotted]
    for override in overrides:
        if override[0].startswith(WITHIN_OPPONENTS):
            within_opponents.append(override)
        else:
            raw.set(*override)
    _spell_out_opponents(raw)
    for override in within_opponents:
        raw.set(*override)
        _spell_out_opponents(raw)
    config = raw.validate(_WithLearners)
    located = [_locate(opponent, raw, index) for index, opponent in enumerate(config.opponents)]
    return config.model_copy(update={"opponents": located})


def _spell_out_opponents(raw: RawConfig) -> None:
    """Fill in the default mix, which depends on the board, and let a bare name stand for an opponent."""
    board = {key: raw.data[key] for key in GameSettings.model_fields if key in raw.data}
    game = RawConfig(board, raw.origins).validate(GameSettings).game
    given = raw.data.get("opponents", default_opponents(game))
    listed = given if isinstance(given, list) else [given]
    raw.data["opponents"] = [{"name": each} if isinstance(each, str) else each for each in listed]


def _locate(opponent: OpponentSettings, raw: RawConfig, index: int) -> OpponentSettings:
    if not opponent.is_saved_run:
        return opponent
    for path in (raw.folder / opponent.name, Path(opponent.name)):
        if opponent.name and path.exists():
            return opponent.model_copy(update={"name": str(path.resolve())})
    advice = unknown("opponent", opponent.name, (*NAMES, *MOVING_OPPONENTS))
    raise InputError(f"{raw.origin(('opponents', str(index), 'name'))}: {advice} Or give a run folder.")
