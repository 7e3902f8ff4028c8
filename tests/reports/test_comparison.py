from kerasseg.reports.comparison import compare


def results(int8_dice, int8_ms):
    figures = {"keras": (0.9, 30, 4e6), "fp32": (0.9, 10, 4e6), "int8": (int8_dice, int8_ms, 1e6)}
    figures["fp16"] = figures["fp32"]
    models = {
        name: {"dice": dice, "dice_interval": (0.8, 0.95), "iou": 0.7, "images": [{"dice": dice}]}
        for name, (dice, _, _) in figures.items()
    }
    for name, model in models.items():
        model.update(protocol="original", arithmetic=name)
    timings = [
        {"sha256": name, "bytes": size, "median_ms": ms, "runtime": "LiteRT", "threads": 1}
        for name, (_, ms, size) in figures.items()
    ]
    scores = {"models": models, "sha256": {name: name for name in figures}}
    return scores, {"device": "a board", "timings": timings}


def test_a_gain_is_reported():
    comparison = compare(*results(0.898, 4))
    assert comparison.within_budget
    row = "TFLite int8|0.8980|0.800 to 0.950|0.7000|1.00 MB|4.00 ms|int8|LiteRT, 1 thread"
    assert "|".join(comparison.rows[3]) == row
    assert "a change of -0.0020" in comparison.verdict[0]
    assert "25% of FP32's size, and on a board it is 2.5 times as fast" in comparison.verdict[1]


def test_a_loss_and_a_slowdown_are_not_hidden():
    comparison = compare(*results(0.89, 13))
    assert not comparison.within_budget
    assert "slower, taking 1.3 times as long" in comparison.verdict[1]
    assert "loses more than 0.005" in comparison.verdict[2]
