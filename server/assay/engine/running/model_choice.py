"""Which model a task uses. The user can change that at any time, even between two calls."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from assay.agent.workbench import Workbench
from assay.config.load import user_file
from assay.config.secrets import secrets_of_settings
from assay.config.settings import Settings
from assay.core.errors import AssayError, SetupError
from assay.core.remedies import Remedy
from assay.models.connect import connect, is_listed
from assay.models.conversation import Model
from assay.task.task import Task

_MODEL_SETTINGS = (
    *("provider", "model", "base_url", "api", "effort", "max_reply_tokens", "temperature"),
    *("context_window", "tool_calls", "model_timeout", "prices"),
)

Wanted = Callable[[], Awaitable[tuple[Settings, Model | None]]]
"""Gives the settings as they are now, and any function that takes the place of their model."""


def with_chosen_model(task: Task, configured: Settings) -> Settings:
    """A model that was chosen for the task lasts until the settings change to name another."""
    setup, usual = task.setup, f"{configured.provider} {configured.model}"
    if setup.chosen_over not in ("", usual):
        setup.choose_model("")
    if not setup.chosen_model:
        return configured
    setup.chosen_over = usual
    return replace(configured, model=setup.chosen_model)


async def require_price(task: Task, settings: Settings, function: Model | None) -> None:
    needs_table = task.limits.left.cost is not None and settings.prices is None
    if needs_table and not settings.agent and (function or not await is_listed(settings)):
        raise SetupError(
            f"A cost limit needs the price of {settings.model}, which Assay does not know.",
            Remedy.setting("prices", f"Set `prices` in {user_file()}, or limit tokens instead."),
        )


class ModelInUse:
    """The connection to a task's model, which is made again when the user wants another."""

    def __init__(self, bench: Workbench, function: Model | None, wanted: Wanted) -> None:
        self._bench, self._function, self._wanted = bench, function, wanted
        self._model: Model | None = None

    async def current(self) -> Model:
        """A model that cannot be used costs a warning, if there is one to go on with."""
        if self._model is None:
            self._model = self._function or await connect(self._bench.settings)
            return self._model
        try:
            await self._change()
        except AssayError as error:
            self._bench.task.warn(f"The task goes on with {self._bench.settings.model}. {error}")
        return self._model

    async def _change(self) -> None:
        bench, (now, function) = self._bench, await self._wanted()
        settings = replace(bench.settings, **{key: getattr(now, key) for key in _MODEL_SETTINGS})
        if function is self._function and (function or settings == bench.settings):
            return
        await require_price(bench.task, settings, function)
        model = function or await connect(settings)
        await self.close()
        bench.secrets.add(secrets_of_settings(settings))
        bench.settings, self._function, self._model = settings, function, model
        bench.task.doing(f"Going on with {'your function' if function else settings.model}")

    async def close(self) -> None:
        if self._model is not None and self._model is not self._function:
            await self._model.close()
