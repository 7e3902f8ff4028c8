import sys

from support import execute

import kerasseg


def test_every_public_name_resolves():
    for name in dir(kerasseg):
        assert getattr(kerasseg, name).__name__.endswith(name)


def test_the_device_side_imports_no_framework():
    code = """
import pkgutil, sys, kerasseg, kerasseg.cli.main
for package in ("data", "runtime", "evaluation", "reports", "workflows"):
    for module in pkgutil.iter_modules([f"{kerasseg.__path__[0]}/{package}"]):
        __import__(f"kerasseg.{package}.{module.name}")
print(sorted({"keras", "tensorflow", "jax", "torch"} & set(sys.modules)))
"""
    done = execute(sys.executable, "-c", code)
    assert done.stdout == "[]\n", done.stderr
