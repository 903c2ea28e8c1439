"""What `flybridge.toml` can say."""

import shlex
from typing import Annotated, Literal

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from flybridge.model.agent import Role
from flybridge.model.effort import Price
from flybridge.model.event_types import EVENT_TYPES, no_such_type
from flybridge.model.record import Value
from flybridge.model.wording import nearest

Review = Literal["auto", "agent", "human"]


class _Section(Value):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'.{nearest(key, cls.model_fields)}")
        return given


class Budgets(_Section):
    depth: NonNegativeInt = 3  # a top-level agent is at depth 0
    agents: NonNegativeInt = 20
    children: NonNegativeInt = 20
    roles: tuple[Role, ...] = ("coordinator", "worker", "verifier")
    messages: NonNegativeInt = 500  # per agent and workflow
    tokens: NonNegativeInt | None = None  # per workflow


class Check(_Section):
    run: Annotated[str, Field(min_length=1)]
    required: bool = False
    timeout_seconds: PositiveFloat = 600


class Dashboard(_Section):
    theme: str = "dark"
    bell: bool = True
    notify: bool = True
    title: bool = True
    hold_seconds: NonNegativeFloat = 20  # how long a dashboard without the focus keeps a prompt from its host
    keys: dict[str, str] = Field(default={})


class RunSettings(_Section):
    host: str = ""
    args: tuple[str, ...] | dict[str, tuple[str, ...]] = ()  # for that host, or by host
    setup: str = ""
    parallel: PositiveInt = 3
    retries: NonNegativeInt = 3

    @field_validator("args", mode="before")
    @classmethod
    def _name_the_shape(cls, given: object) -> object:
        lists = given.values() if isinstance(given, dict) else [given]
        if not all(isinstance(one, list | tuple) and all(isinstance(word, str) for word in one) for one in lists):
            raise ValueError('give a list of words, as in ["--model", "opus"], or a table with one for each host.')
        return given

    def args_for(self, host: str) -> tuple[str, ...]:
        if isinstance(self.args, dict):
            return self.args.get(host, ())
        if self.host in ("", host):
            return self.args
        return ()

    @property
    def commands(self) -> dict[str, str]:
        """Return the `[run]` settings that need `flybridge trust`, by their key in the settings."""
        given = {"run.host": self.host}
        if isinstance(self.args, dict):
            for host, words in self.args.items():
                given[f"run.args.{host}"] = shlex.join(words)
        else:
            given["run.args"] = shlex.join(self.args)
        given["run.setup"] = self.setup
        return {key: text for key, text in given.items() if text}


class Settings(_Section):
    review: Review = "auto"
    observe: Literal["work", "activity"] = "work"
    ask_before_discard: bool = True
    stale_minutes: PositiveFloat = 15
    budgets: Budgets = Field(default_factory=Budgets)
    checks: dict[str, Check] = Field(default={})
    prices: dict[str, Price] = Field(default={})  # by model
    on: dict[str, str] = Field(default={})
    run: RunSettings = Field(default_factory=RunSettings)
    dashboard: Dashboard = Field(default_factory=Dashboard)

    @field_validator("on", mode="before")
    @classmethod
    def _name_unknown_events(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        for name, command in given.items():
            if isinstance(command, dict) and command:  # how TOML reads a dotted key
                raise ValueError(f'put the event type in quotes, as in "{name}.{min(command)}".')
            if name not in EVENT_TYPES:
                raise ValueError(no_such_type(name))
        return given

    @property
    def commands(self) -> dict[str, str]:
        """Return every command that runs only after `flybridge trust`, by its key in the settings."""
        checks = {f"checks.{name}": check.run for name, check in self.checks.items()}
        return checks | {f"on.{event}": command for event, command in self.on.items()} | self.run.commands
