"""Whether the machine has a core to spare."""

import time

_SAMPLE_SECONDS = 0.2
_OVERLOAD_SECONDS = 2
_SPARE, _NONE = 0.6, 0.2
"""In idle cores."""


class Load:
    """It knows nothing until it has been asked a few times in a row."""

    def __init__(self) -> None:
        self._sampled, self._idle_seconds = 0.0, 0.0
        self._idle_cores, self._last_idle = 0.0, 0.0

    @property
    def has_spare_core(self) -> bool:
        self._sample()
        return self._idle_cores >= _SPARE

    @property
    def is_overloaded(self) -> bool:
        self._sample()
        return self._sampled - self._last_idle > _OVERLOAD_SECONDS

    def _sample(self) -> None:
        import psutil

        now = time.monotonic()
        if (passed := now - self._sampled) < _SAMPLE_SECONDS:
            return
        idle, is_fresh = psutil.cpu_times().idle, passed < _OVERLOAD_SECONDS
        self._idle_cores = (idle - self._idle_seconds) / passed if is_fresh else 0
        if self._idle_cores >= _NONE or not is_fresh:
            self._last_idle = now
        self._sampled, self._idle_seconds = now, idle
