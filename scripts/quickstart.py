"""Install counterlight into .venv, if need be, and run one of its commands or its tests.

python3 scripts/quickstart.py train
python3 scripts/quickstart.py test
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / ".venv"
PYTHON = HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras):
    """Install once for each state of pyproject.toml."""
    project, stamp = (ROOT / "pyproject.toml").read_bytes(), HOME / f"installed{extras}"
    if stamp.exists() and stamp.read_bytes() == project:
        return
    print(f"Installing counterlight{extras} into {HOME}", file=sys.stderr)
    venv.create(HOME, with_pip=True)
    command = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".{extras}"]
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit("pip could not install counterlight. Its message is above.")
    stamp.write_bytes(project)


def main(arguments):
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("counterlight needs Python 3.11 or later.")
    if arguments[:1] == ["test"]:
        install("[test]")
        command = [PYTHON, "-m", "pytest", "--numprocesses=2", "--dist=worksteal", *arguments[1:]]
        return subprocess.run(command, cwd=ROOT).returncode
    install("")
    return subprocess.run([PYTHON, "-m", "counterlight", *arguments]).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
