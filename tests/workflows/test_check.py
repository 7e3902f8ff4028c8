import json
import shutil

import numpy as np
import pytest
from PIL import Image
from support import kerasseg_command, write_pairs

import kerasseg


def test_counts_shares_and_a_preview(tmp_path):
    masks = np.zeros((4, 20, 30), np.uint8)
    masks[:3, :10], masks[0, 10:, :15] = 1, 255
    root = write_pairs(tmp_path / "data", masks)
    found = json.loads(kerasseg_command("check", root, "--json", cwd=tmp_path).stdout)
    assert (found["images"], found["empty_images"], found["ignored_share"]) == (4, 1, 1 / 16)
    assert found["classes"][1] == {"name": "foreground", "share": 3 / 8, "images": 3}
    assert (np.array(Image.open(tmp_path / "data_preview.png")) == (25, 255, 25)).all(
        -1
    ).sum() > 500
    assert "30x20 to 30x20" in kerasseg_command("check", root, cwd=tmp_path).stdout
    with pytest.raises(kerasseg.SettingError, match="earlier preview"):
        kerasseg.check(root, out=root / "images/0.png")


def test_every_fault_is_listed_at_once(lesions, tmp_path):
    root = shutil.copytree(lesions, tmp_path / "data")
    for index in range(25):
        (root / f"images/case_{index:03d}.jpg").write_bytes(b"damaged")
    (root / "masks/case_000.png").write_bytes(b"")
    Image.new("L", (5, 5)).save(root / "masks/case_030.png")
    done = kerasseg_command("check", root, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("Error: ")) == (1, 27)
    assert "case_030.png is 5x5" in done.stderr
