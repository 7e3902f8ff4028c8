import csv
import json
import re
import shutil
import sys

import pytest
from support import execute, succeed

import kerasseg
from kerasseg.workflows.run_folder import RunFolder

NAMES = ["<b>x", "=1+1", "a_b%"]


def edit(run, name, change):
    content = json.loads((run / f"{name}.json").read_text())
    change(content)
    (run / f"{name}.json").write_text(json.dumps(content))


def verdict(run):
    content = json.loads(kerasseg.report(run).with_suffix(".json").read_text())
    return content["status"], " ".join(content["verdict"])


@pytest.fixture
def odd_names(run):
    def rename(scores):
        scores["classes"] = ["background", *NAMES]
        for model in scores["models"].values():
            for image, name in zip(model["images"], NAMES * 2, strict=True):
                image["name"] = name

    edit(run, "scores", rename)
    return kerasseg.report(run)


def test_names_stay_text_in_every_format(odd_names):
    assert "<b>" not in odd_names.read_text()
    assert "&lt;b&gt;x" in odd_names.read_text()
    with odd_names.with_suffix(".csv").open(encoding="utf-8-sig") as file:
        assert {row["Class"] for row in csv.DictReader(file)} == {"", "<b>x", "'=1+1", "a_b%"}
    latex = odd_names.with_suffix(".tex").read_text()
    assert r"a\_b\% & " in latex
    assert r"\textless{}b\textgreater{}x & " in latex
    assert r"| \<b\>x |" in odd_names.with_suffix(".md").read_text()


def test_a_loss_and_a_slowdown_are_not_hidden(run):
    def lose(scores):
        for ours, theirs in zip(
            *(scores["models"][x]["images"] for x in ("int8", "fp32")), strict=True
        ):
            ours["dice"] = theirs["dice"] - 0.02

    def slow(benchmark):
        for timing in benchmark["timings"]:
            timing["median_ms"] = 13 if timing["arithmetic"] == "int8" else 10

    edit(run, "scores", lose)
    edit(run, "benchmark", slow)
    edit(run, "split", lambda split: split.update(leaks=2))
    status, words = verdict(run)
    assert status == "bad"
    for part in ("int8 loses 0.0200 Dice", "slower, taking 1.3 times as long", "split leaks: 2"):
        assert part in words


def test_the_first_of_the_best_epochs_is_named(run):
    def tie(history):
        for index, epoch in enumerate(history["epochs"]):
            epoch["val_dice"] = 0.75 if index in (2, 4) else 0.5

    edit(run, "history", tie)
    assert "from epoch 3, with validation Dice 0.7500" in kerasseg.report(run).read_text()


def test_a_report_is_rebuilt_from_its_json_alone_without_keras(run):
    before = (run / "report.html").read_text()
    for path in (*run.glob("model*"), *run.glob("report.*")):
        path.unlink()
    code = "import kerasseg, sys; kerasseg.report(sys.argv[1]); print(*sys.modules)"
    assert not {"keras", "tensorflow"} & set(succeed(sys.executable, "-c", code, run).split())
    assert (run / "report.html").read_text() == before


def test_a_run_in_use_is_left_alone(run):
    (run / "report.html").unlink()
    with RunFolder(run).locked(), pytest.raises(kerasseg.SettingError, match="Another run"):
        kerasseg.report(run)
    assert not (run / "report.html").exists()
    with pytest.raises(kerasseg.SettingError, match="named twice"):
        kerasseg.report(run, run, out=run.parent / "both")


def test_a_report_needs_no_lock_in_the_base_install(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "filelock", None)
    assert kerasseg.report(run) == run / "report.html"


def test_runs_are_compared_in_one_table_and_a_plot(run, tmp_path):
    other = shutil.copytree(run, tmp_path / "other")
    page = kerasseg.report(run, other, out=tmp_path / "both")
    rows = json.loads(page.with_suffix(".json").read_text())["tables"][0]["rows"]
    dice = json.loads((run / "scores.json").read_text())["models"]["int8"]["dice"]
    assert [(row["Run"], row["int8 Dice"]) for row in rows] == [("run", dice), ("other", dice)]
    assert "Dice against cost" in page.read_text()
    edit(other, "scores", lambda scores: scores.update(test_sha256="other images"))
    assert "do not compare" in kerasseg.report(run, other, out=tmp_path / "both").read_text()


def test_two_bare_files_are_compared_on_unseen_images(run, lesions, tmp_path):
    files = run / "model_int8.tflite", run / "model_fp32.tflite"
    page = kerasseg.report(*files, lesions, out=tmp_path / "files")
    tables = [json.loads((x / "report.json").read_text())["tables"] for x in (page.parent, run)]
    assert tables[0][1]["title"] == "Change from model_fp32.tflite"
    assert tables[0][1]["rows"][0]["Dice change"] == tables[1][1]["rows"][-1]["Dice change"]


PROBE = """<iframe src="report.html" style="width: WIDTHpx; height: 800px; border: 0"></iframe>
<script>onload = () => { const page = frames[0].document, root = page.documentElement;
document.body.textContent = JSON.stringify({
  overflow: root.scrollWidth - root.clientWidth,
  verdict: page.querySelector(".verdict").getBoundingClientRect().top,
  broken: [...page.images].filter(image => !image.naturalWidth).length,
  plots: [...page.querySelectorAll("svg")].map(plot => plot.getBoundingClientRect().width),
  bold: page.querySelectorAll("b").length,
  cut: [...page.querySelectorAll(".scroll")].filter(x => x.scrollWidth > x.clientWidth + 1).length,
}) }</script>"""


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
@pytest.mark.parametrize(("width", "medium"), [(375, "screen"), (1280, "screen"), (700, "print")])
def test_the_page_in_chromium(odd_names, width, medium, tmp_path):
    page = odd_names.read_text()
    assert len(page) < 5e6
    assert not re.search(r'(src|href)="(?!data:)|<script', page)
    if medium == "print":
        odd_names.write_text(page.replace("@media print", "@media all"))
    (probe := odd_names.with_name("probe.html")).write_text(PROBE.replace("WIDTH", str(width)))
    done = execute(
        "chromium", "--headless", "--no-sandbox", "--allow-file-access-from-files",
        "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", probe.as_uri(), timeout=120,
    )  # fmt: skip
    found = json.loads(re.search(r"<body>(.*)</body>", done.stdout)[1])
    assert (found["overflow"], found["broken"], found["bold"]) == (0, 0, 0)
    assert found["verdict"] < 150
    assert len(found["plots"]) == 4
    assert min(found["plots"]) > 280
    # On a phone a wide table scrolls inside its own frame. Paper cannot scroll.
    assert width < 400 or found["cut"] == 0
