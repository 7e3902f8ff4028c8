import pytest
from support import ROOT, TINY_RECIPE

from kerasseg import SettingError
from kerasseg.workflows.recipe_file import RecipeFile


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("epochs", "5", 5),
        ("rate", "1e-3", 0.001),
        ("rate", "1", 1.0),
        ("flips", "false", False),
        ("flips", "True", True),
        ("patience", "7", 7),
        ("patience", "none", None),
    ],
)
def test_settings_take_the_kind_of_their_default(name, text, value):
    read = RecipeFile.load(TINY_RECIPE).arguments({name: text})[name]
    assert (read, type(read)) == (value, type(value))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"epoch": "5"}, "no setting 'epoch'. Did you mean 'epochs'"),
        ({"epochs": "five"}, "epochs must be a whole number"),
        ({"epochs": "2.5"}, "epochs must be a whole number"),
        ({"rate": "0,001"}, "rate must be a number"),
        ({"flips": "no"}, "flips must be true or false"),
    ],
)
def test_a_mistyped_setting_is_refused(settings, cause):
    with pytest.raises(SettingError, match=cause):
        RecipeFile.load(TINY_RECIPE).arguments(settings)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def recipe(data:\n", "SyntaxError"),
        ("x = 1\n", "defines no function"),
        ("def recipe(data):\n    return modle\n", "line 2: NameError"),
        ("def recipe(data):\n    return 1\n", "must return a kerasseg.Recipe"),
    ],
)
def test_a_fault_in_a_recipe_is_one_message(tmp_path, source, cause):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(SettingError, match=cause):
        RecipeFile.load(tmp_path / "mine.py").build(None, {})


def test_a_recipe_saved_on_windows_imports_its_neighbour(tmp_path):
    (tmp_path / "neighbour.py").write_text("EPOCHS = 3\n")
    source = "\ufefffrom neighbour import EPOCHS\r\ndef recipe(data, *, epochs=EPOCHS): ...\r\n"
    (tmp_path / "mine.py").write_bytes(source.encode())
    assert RecipeFile.load(tmp_path / "mine.py").arguments({}) == {"epochs": 3}


def test_none_is_taken_where_the_annotation_allows_it():
    file = RecipeFile.load(ROOT / "recipes/edge_unet_kvasir.py")
    arguments = file.arguments({"encoder_weights": "None", "size": "none"})
    assert (arguments["encoder_weights"], arguments["size"]) == (None, "none")
