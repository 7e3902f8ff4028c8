"""A folder of JSON results, and the report that is made from them."""

from pathlib import Path
from typing import Any

from kerasseg.errors import SettingError
from kerasseg.files import read_json, write_json
from kerasseg.metadata import FORMAT_VERSION, check_format

RESULTS = ("split", "history", "export", "scores", "samples", "benchmark", "devices", "run")
REPORTS = ("html", "json", "md", "csv", "tex")


class Results:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.report = path / "report.html"

    def files(self) -> list[Path]:
        """List the files here that have one of the names that kerasseg writes."""
        return [*self.reports(), *filter(Path.exists, map(self._json, RESULTS))]

    def reports(self) -> list[Path]:
        return list(filter(Path.exists, (self.report.with_suffix(f".{x}") for x in REPORTS)))

    def has(self, name: str) -> bool:
        return self._json(name).is_file()

    def read(self, name: str) -> dict[str, Any]:
        try:
            content: dict[str, Any] = read_json(self._json(name))
            version = content.pop("format_version")
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise SettingError(f"{self._json(name)} is damaged, or is not kerasseg's.") from error
        check_format(version, self._json(name))
        return content

    def read_all(self) -> dict[str, dict[str, Any]]:
        return {name: self.read(name) for name in RESULTS if self.has(name)}

    def write(self, name: str, content: dict[str, Any]) -> None:
        write_json(self._json(name), {"format_version": FORMAT_VERSION, **content})

    def remove(self, *names: str) -> None:
        for name in names:
            self._json(name).unlink(missing_ok=True)

    def _json(self, name: str) -> Path:
        return self.path / f"{name}.json"
