"""Set up tagmask in a virtual environment, then run it or its tests. Only Python is needed.

python quickstart.py demo     run the demo; any other tagmask command works in place of `demo`
python quickstart.py test     run the tests; further arguments go to pytest

The environment is `.venv` beside this file, or the folder that TAGMASK_VENV names. Its Python is that
of `.python-version`, which is the newest that ONNX Runtime is built for.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VERSION = (ROOT / ".python-version").read_text().strip()
VENV = Path(os.environ.get("TAGMASK_VENV") or ROOT / ".venv").resolve()
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def interpreter() -> str:
    if sys.version.startswith(f"{VERSION}."):
        return sys.executable
    return shutil.which(f"python{VERSION}") or sys.exit(
        f"tagmask needs Python {VERSION}, and this is {sys.version.split()[0]}; install it first"
    )


def has_environment() -> bool:
    """Whether there is a whole one. One with another Python is the user's to delete."""
    if PYTHON.exists() and VERSION not in subprocess.check_output([PYTHON, "--version"], text=True):
        sys.exit(f"{VENV} does not have Python {VERSION}. Delete that folder, and run this again.")
    return PYTHON.with_stem("pip").exists()


def set_up(extra: str) -> None:
    """Install tagmask with this extra, unless that was done for the present pyproject.toml."""
    done = VENV / f"installed-{extra}"
    wanted = hashlib.sha256(os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if done.exists() and done.read_text() == wanted:
        return
    print(f"Installing tagmask in {VENV}. This is done once.", flush=True)
    if not has_environment():
        subprocess.run([interpreter(), "-m", "venv", VENV], check=True)
    subprocess.run(
        [PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".[{extra}]"], cwd=ROOT, check=True
    )
    done.write_text(wanted)


def main(arguments: list) -> int:
    if not arguments:
        sys.exit(__doc__)
    if arguments[0] == "test":
        set_up("dev")
        return subprocess.call([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT)
    set_up("review")
    return subprocess.call([PYTHON, "-m", "tagmask", *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except subprocess.CalledProcessError:
        sys.exit("The set-up failed; the cause is above.")
    except KeyboardInterrupt:
        sys.exit(130)
