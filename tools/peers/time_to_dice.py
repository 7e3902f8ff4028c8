"""Time a training command until it prints a validation Dice: time_to_dice.py DICE COMMAND..."""

import re
import subprocess
import sys
import time


def main(target: float, command: list[str]) -> None:
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        for line in map(bytes.decode, process.stdout or ()):
            print(f"{time.monotonic() - start:6.1f} s  {line}", end="", flush=True)
            if (found := re.search(r"val Dice ([\d.]+)", line)) and float(found[1]) >= target:
                process.kill()
                return
    sys.exit(f"It ended below {target}.")


if __name__ == "__main__":
    main(float(sys.argv[1]), sys.argv[2:])
