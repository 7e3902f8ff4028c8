"""The errors that a user can cause. The command line prints them without a traceback."""

from typing import Any

_MOST_SHOWN = 20


class KerassegError(Exception):
    """Base of every error that kerasseg raises on purpose."""


class DataError(KerassegError):
    """An image, a mask or a folder of them cannot be used. `faults` holds every reason."""

    def __init__(self, *faults: str) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        if len(self.faults) == 1:
            return self.faults[0]
        more = ["`kerasseg check` lists them all."] * (len(self.faults) > _MOST_SHOWN)
        return "\n  ".join([f"{len(self.faults)} faults:", *self.faults[:_MOST_SHOWN], *more])


class ModelError(KerassegError):
    """A model cannot be read, trained or converted."""


class SettingError(KerassegError, ValueError):
    """An argument, a recipe or an installation does not suit the job."""


class BudgetError(ModelError):
    """The int8 file loses more Dice than was allowed. The files and the report were written.

    `result` is what the function would have returned.
    """

    def __init__(self, message: str, result: Any) -> None:
        super().__init__(message)
        self.result = result
