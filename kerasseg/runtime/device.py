"""What the machine says about itself. What it does not report is None."""

import platform
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

# The bits of `vcgencmd get_throttled`. The same, 16 higher, stay set from then until a reboot.
_THROTTLE_BITS = ("under-voltage", "frequency capped", "throttled", "soft temperature limit")
_CPUFREQ = "sys/devices/system/cpu/cpu0/cpufreq"


@dataclass(frozen=True)
class Health:
    governor: str | None
    megahertz: float | None
    celsius: float | None
    throttle_flags: tuple[str, ...] | None


def device_name(root: Path = Path("/")) -> str:
    """Name the board if the system does, as a Raspberry Pi's does, and otherwise the CPU."""
    names = re.findall(r"(?m)^(?:Model|model name)\s*: (.+)$", _read(root / "proc/cpuinfo") or "")
    return f"{names[-1] if names else platform.processor() or 'CPU'} ({platform.machine()})"


def read_health(root: Path = Path("/")) -> Health:
    kilohertz = _read(root / _CPUFREQ / "scaling_cur_freq")
    millidegrees = _read(root / "sys/class/thermal/thermal_zone0/temp")
    return Health(
        _read(root / _CPUFREQ / "scaling_governor"),
        int(kilohertz) / 1000 if kilohertz and kilohertz.isdigit() else None,
        int(millidegrees) / 1000 if millidegrees else None,
        _throttle_flags(),
    )


def peak_megabytes() -> float | None:
    """Return the most memory that this process has held."""
    # getrusage would report the parent's peak, if that is higher.
    found = re.search(r"VmHWM:\s*(\d+)", _read(Path("/proc/self/status")) or "")
    return int(found[1]) * 1024 / 1e6 if found else None


def _throttle_flags() -> tuple[str, ...] | None:
    if not (command := shutil.which("vcgencmd")):
        return None
    said = subprocess.run([command, "get_throttled"], capture_output=True, text=True, check=False)
    if not (found := re.search(r"=(0x[0-9a-fA-F]+)", said.stdout)):
        return None
    return tuple(
        name + when
        for shift, when in ((0, ""), (16, " since boot"))
        for bit, name in enumerate(_THROTTLE_BITS)
        if int(found[1], 16) >> (bit + shift) & 1
    )


def _read(path: Path) -> str | None:
    try:
        return path.read_text().strip()
    except OSError:
        return None
