"""The errors that a user can cause. The command line prints them without a traceback."""

from typing import Any


class KerassegError(Exception):
    """Base of every error that kerasseg raises on purpose."""


class DataError(KerassegError):
    """An image, a mask or a folder of them cannot be used."""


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
