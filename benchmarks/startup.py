"""How soon `tagmask --help` answers, beside the import of one heavy library.

python -m benchmarks.startup
"""

import subprocess
import sys
import sysconfig
from functools import partial
from pathlib import Path

from benchmarks.common import print_table, wall_seconds

COMMANDS = {
    "tagmask --help": [Path(sysconfig.get_path("scripts"), "tagmask"), "--help"],
    'python -c "import sklearn.svm"': [sys.executable, "-c", "import sklearn.svm"],
}


def main() -> None:
    runs = [partial(subprocess.run, line, check=True, capture_output=True) for line in COMMANDS.values()]
    rounds = [[wall_seconds(run, 1) for run in runs] for _ in range(5)]
    ours, peer = map(min, zip(*rounds, strict=True))
    print_table([*(f"`{name}`, ms" for name in COMMANDS), "ratio"], [(1000 * ours, 1000 * peer, peer / ours)])


if __name__ == "__main__":
    main()
