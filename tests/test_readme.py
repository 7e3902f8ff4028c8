import re

import pytest
from support import ROOT


@pytest.mark.every_backend
def test_the_python_examples_run(lesions, tmp_path, monkeypatch):
    (tmp_path / "my_data").symlink_to(lesions)
    (tmp_path / "tflite").symlink_to(ROOT / "tflite")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL):
        exec(example, names)
    losses = names["model"].history.history["loss"]
    assert losses[-1] < losses[0]
    assert (tmp_path / "model.keras").is_file()
    assert names["mask"].shape == names["frame"].shape[:2]


def test_links_between_the_documents_hold():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("tflite/*.md")]:
        for target in re.findall(r"\]\((?!https:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
