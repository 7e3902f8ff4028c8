"""Ask for an optional install."""

from importlib.util import find_spec

from kerasseg.errors import SettingError


def require(extra: str, *modules: str) -> None:
    """Raise SettingError with the line that installs `extra` if one of its modules is missing."""
    for module in modules:
        if find_spec(module) is None:
            raise SettingError(
                f"This needs {module}, which is not installed. In the kerasseg folder, run: "
                f'pip install ".[{extra}]"'
            )
