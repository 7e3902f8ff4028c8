import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import write_pairs

from kerasseg import load_dataset, random_split
from kerasseg.training.pace import Pace
from kerasseg.training.planning import plan
from kerasseg.training.recipe import epochs_of
from kerasseg.workflows.auto_recipe import auto_recipe
from kerasseg.workflows.recipe_file import RecipeFile


def planned(root, size, draw):
    masks = np.zeros((14, *size), np.uint8)
    for seed, mask in enumerate(masks):
        draw(mask, np.random.default_rng(seed))
    data = load_dataset(write_pairs(root, masks))
    written = RecipeFile.load(root / "recipe.py", source=auto_recipe(data)).arguments({})
    assert plan(random_split(data).train).arguments.items() <= written.items()
    return written


def test_large_objects_are_seen_whole_in_the_images_aspect(tmp_path):
    def blob(mask, rng):
        cv2.circle(mask, rng.integers((100, 100), (700, 300)).tolist(), 90, (1,), cv2.FILLED)

    chosen = planned(tmp_path, (400, 800), blob)
    assert (chosen["height"], chosen["width"], chosen["output_stride"]) == (128, 256, 8)
    assert (chosen["tiles"], chosen["frozen_stride"]) == (False, 4)
    assert not chosen["upright"]


def test_thin_objects_are_seen_in_tiles_unless_the_images_are_small(tmp_path):
    def threads(mask, rng):
        cv2.polylines(mask, [rng.integers(0, len(mask), (9, 2))], False, (1,), 1)

    large, small = (planned(tmp_path / str(x), (x, x), threads) for x in (600, 96))
    assert (large["tiles"], large["height"], large["output_stride"]) == (True, 192, 2)
    assert (small["tiles"], small["height"], small["output_stride"]) == (False, 96, 2)
    assert large["frozen_stride"] == small["frozen_stride"] == 0


def test_left_and_right_organs_are_not_flipped(tmp_path):
    def lungs(mask, rng):
        for class_id, x in ((1, 60), (2, 140)):
            cv2.circle(mask, np.add(rng.integers(-9, 9, 2), (x, 100)).tolist(), 30, (class_id,), -1)

    assert planned(tmp_path, (200, 200), lungs)["upright"]


@given(st.floats(200, 1e4), st.floats(0.05, 2), st.floats(0, 9))
def test_the_steps_fill_the_budget_and_never_pass_it(seconds, step, epoch):
    pace = Pace(20, step, epoch)
    epochs, each = epochs_of(steps := pace.steps_within(seconds))
    assert epochs * each == steps
    assert 0.85 * seconds < pace.seconds(epochs, each) <= seconds
