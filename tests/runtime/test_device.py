from kerasseg.runtime.device import Health, device_name, read_health


def test_what_a_pi_reports(tmp_path, monkeypatch):
    files = {
        "proc/cpuinfo": "processor\t: 3\nModel\t\t: Raspberry Pi 5 Model B Rev 1.0\n",
        "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor": "ondemand\n",
        "sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq": "1500000\n",
        "sys/class/thermal/thermal_zone0/temp": "85350\n",
        "vcgencmd": "#!/bin/sh\necho throttled=0x50008\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "vcgencmd").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    flags = ("soft temperature limit", "under-voltage since boot", "throttled since boot")
    assert read_health(tmp_path) == Health("ondemand", 1500, 85.35, flags)
    assert device_name(tmp_path).startswith("Raspberry Pi 5 Model B Rev 1.0 (")


def test_a_machine_that_reports_nothing_is_not_called_healthy(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert read_health(tmp_path) == Health(None, None, None, None)
