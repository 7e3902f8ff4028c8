import pytest

from kerasseg.files import written_whole


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "model.keras"
    path.write_text("old")

    def write_half():
        with written_whole(path) as draft:
            draft.write_text("ne")
            raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        write_half()
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]
