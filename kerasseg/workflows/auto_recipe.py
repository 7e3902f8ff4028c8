"""Write the recipe for `kerasseg fit DATA`."""

import re
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from kerasseg.data.dataset import Dataset
from kerasseg.data.splits import random_split
from kerasseg.progress import say
from kerasseg.training.planning import plan


def auto_recipe(data: Dataset) -> str:
    """Return the default recipe's source, with settings for this data as its defaults."""
    chosen = plan(random_split(data).train)
    say(f"Choosing a recipe. {' '.join(chosen.reasons)}")
    source = files("kerasseg.training").joinpath("default_recipe.py").read_text(encoding="utf-8")
    return with_defaults(source.replace("REASONS", "\n".join(chosen.reasons)), chosen.arguments)


def with_defaults(source: str, arguments: Mapping[str, Any]) -> str:
    def line(found: re.Match[str]) -> str:
        return f"{found[1]}{arguments[found[2]]!r}," if found[2] in arguments else found[0]

    return re.sub(r"^(    (\w+): [^=\n]+ = ).*,$", line, source, flags=re.MULTILINE)
