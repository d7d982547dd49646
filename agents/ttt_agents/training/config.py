"""The settings of one training run, as a schema. docs/settings.md lists them."""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PrivateAttr, ValidationInfo, create_model, field_validator, model_validator

from ttt_agents.learners.base import Learner
from ttt_agents.learners.registry import LEARNERS, OTHER_NAMES, find_learner
from ttt_agents.learners.rewards import TRUE_REWARDS, Rewards
from ttt_agents.loading.user_code import code_reference, file_or_module_of
from ttt_agents.settings.fields import Chance, Section, Whole
from ttt_agents.settings.yaml_text import dump_yaml
from ttt_agents.storage.files import FORMAT
from ttt_envs.errors import one_of, unknown
from ttt_envs.game.game import Game
from ttt_envs.game.seats import SEATS, sides_of
from ttt_envs.game.variants import variant_name
from ttt_envs.policies.named import NAMES, make_policy
from ttt_envs.scoring.best_response import TEMPERATURE
from ttt_envs.scoring.checks import GOALS

MAX_GAMES = 1 << 18
MOVING_OPPONENTS = ("self", "adversary")  # these are rebuilt from the learner's current policy as training goes on
USERS_SECTION = "learner"  # the key for the settings of a user's own learner
# SB3's names for settings, each with the name that the setting has here.
ALIASES = {
    "n_envs": "games",
    "total_timesteps": "steps",
    "n_timesteps": "steps",
    **{
        f"{algo}.{alias}": f"{algo}.{name}"
        for algo, learner in LEARNERS.items()
        for alias, name in learner.settings.ALIASES.items()
    },
}
Seed = Annotated[Whole, Field(ge=0, lt=1 << 32)]

# An opponent's settings that say how to load a file or code. A run stores only the ones that were given.
_LOADING_KEYS = ("layout", "sample", "mask", "batched", "normalize", "search", "wrapper", "per_game")


def _word(kind: str, choices: Iterable[str]) -> AfterValidator:
    return AfterValidator(lambda word: one_of(kind, word.lower(), choices))


class OpponentSettings(Section):
    """One entry of a config's `opponents`."""

    name: str
    weight: float = Field(1.0, gt=0, le=1e9)
    noise: Chance = 0.0
    temperature: float = Field(TEMPERATURE, ge=1e-3, le=1e3)  # used only by the adversary
    refresh_every: Whole | None = Field(None, ge=1)  # steps between rebuilds of `self` or the adversary
    # The rest say how to load an opponent that is a file or code, as the arguments of `ttt_agents.load` do.
    layout: str | None = None
    sample: bool | None = None
    mask: bool | None = None
    batched: bool | None = None
    normalize: str | None = None
    search: Whole | None = Field(None, ge=0)
    wrapper: str | None = None
    per_game: bool | None = None

    @property
    def is_named(self) -> bool:
        """Whether the opponent is a built-in policy, `self` or the adversary, and not a file or code."""
        return self.name in (*NAMES, *MOVING_OPPONENTS)

    def resolved(self) -> dict[str, Any]:
        return self.model_dump(exclude={key for key in _LOADING_KEYS if getattr(self, key) is None})

    @field_validator("name")
    @classmethod
    def _lower_case(cls, name: str) -> str:
        return name.lower() if name.lower() in (*NAMES, *MOVING_OPPONENTS) else name


class Subject(Section):
    """The game and the learner. They are validated first, because the defaults of other settings depend on them."""

    variant: Annotated[str, AfterValidator(variant_name)] = "normal"
    rows: Whole = 3
    cols: Whole = 3
    line: Whole = 3
    algo: str = "ppo"

    @property
    def game(self) -> Game:
        return Game(self.variant, self.rows, self.cols, self.line)

    @field_validator("algo")
    @classmethod
    def _is_a_learner(cls, algo: str) -> str:
        if algo.lower() not in LEARNERS and not code_reference(algo):
            raise ValueError(f"{unknown('algo', algo, LEARNERS, OTHER_NAMES)} Or give your own, as file.py:Class")
        return algo.lower() if algo.lower() in LEARNERS else algo

    @model_validator(mode="after")
    def _is_a_game(self) -> Self:
        Game(self.variant, self.rows, self.cols, self.line)
        return self


class Config(Subject):
    """The settings that all learners share. `FullConfig` adds a section for each built-in learner."""

    format: Whole = FORMAT
    label: str | None = Field(None, max_length=500)
    seed: Seed = 0
    goal: Annotated[str, _word("goal", (*GOALS, "budget"))] = "certified"
    steps: Whole = Field(3_000_000, ge=1)
    seat: Annotated[str, _word("seat", (*SEATS, "random", "both"))] = "random"
    games: Whole = Field(1024, ge=1, le=MAX_GAMES)
    exploring_starts: Chance = 0.5
    # Off for a user's learner, whose own `policy()` would otherwise never learn the turned and mirrored boards.
    symmetries: bool = Field(default_factory=lambda earlier: earlier.get("algo") in LEARNERS)
    opponents: list[OpponentSettings] = Field(max_length=64)
    rewards: Rewards = TRUE_REWARDS
    init: str | None = None
    check_every: Whole | None = Field(None, ge=1)
    checkpoint_seconds: float = Field(10.0, ge=0)
    threads: Whole = Field(1, ge=1, le=256)
    learner: dict[str, Any] | None = None

    _users_learner: type[Learner] | None = PrivateAttr(None)

    @property
    def sides(self) -> tuple[int, ...]:
        return sides_of(self.seat)

    @property
    def section(self) -> str:
        """The config's key for the settings of the chosen learner, such as `ppo`."""
        return self.algo if self.algo in LEARNERS else USERS_SECTION

    @property
    def learner_class(self) -> type[Learner]:
        return self._users_learner or find_learner(self.algo)

    @property
    def learner_settings(self) -> Any:
        if self._users_learner is None:
            return getattr(self, self.algo)
        if self._users_learner.Settings is None:
            return None
        return self._users_learner.Settings(**(self.learner or {}))

    @property
    def code(self) -> list[str]:
        """Each `file.py`, `file.py:name` or `module:name` in the config: the users' code that training would run."""
        names = [
            self.algo,
            *(name for each in self.opponents for name in (each.name, each.layout or "", each.wrapper or "")),
        ]
        return [name for name in names if file_or_module_of(name)]

    def with_users_learner(self, learner: type[Learner], settings: dict[str, Any]) -> Self:
        """A copy of the config that trains a user's own `learner` with `settings`."""
        config = self.model_copy(update={USERS_SECTION: settings})
        config._users_learner = learner
        return config

    def resolved(self) -> dict[str, Any]:
        """Every setting that affects the run. Defaults are included, so that a later release can repeat the run."""
        settings = self.model_dump(mode="json", exclude={*LEARNERS, USERS_SECTION} - {self.section})
        return {"format": self.format} | settings | {"opponents": [each.resolved() for each in self.opponents]}

    def to_yaml(self) -> str:
        return dump_yaml(self.resolved())

    @field_validator("seat")
    @classmethod
    def _one_word_for_both(cls, seat: str) -> str:
        return "random" if seat == "both" else seat

    @field_validator("rewards")
    @classmethod
    def _suit_the_learner(cls, rewards: Rewards, earlier: ValidationInfo) -> Rewards:
        algo, plays_both_seats = earlier.data.get("algo"), earlier.data.get("opponents") == []
        if algo == "alphazero" and not rewards.are_the_games_own:
            raise ValueError(
                "alphazero plays both seats, and its search takes the rewards from the rules. "
                "Leave rewards out, or choose another algo"
            )
        if plays_both_seats and not rewards.is_zero_sum:
            raise ValueError(
                "A learner that plays both seats counts one player's gain as the other's loss, so its rewards must be "
                "zero-sum. Set draw to 0, and loss and forfeit to the negative of win"
            )
        return rewards

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for opponent in self.opponents:
            if opponent.name in NAMES:
                make_policy(opponent.name, self.game)
        if self.games < len(self.opponents):
            raise ValueError(f"games must be at least the number of opponents, {len(self.opponents)}")
        if self.algo in LEARNERS:
            self.learner_settings.check_against(self.games)
        return self


_sections: dict[str, Any] = {name: (learner.settings, {}) for name, learner in LEARNERS.items()}
FullConfig = create_model("FullConfig", __base__=Config, **_sections)
