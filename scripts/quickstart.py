"""Install counterlight into .venv, if need be, and run one of its commands or its tests.

python3 scripts/quickstart.py train
python3 scripts/quickstart.py test
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / ".venv"
PYTHON = HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
VERSION = (ROOT / ".python-version").read_text().strip()


def interpreter():
    """The Python that `.python-version` names, for which every dependency has a build."""
    if sys.version.startswith(f"{VERSION}."):
        return [sys.executable]
    if found := shutil.which(f"python{VERSION}"):
        return [found]
    if launcher := shutil.which("py"):
        return [launcher, f"-{VERSION}"]
    sys.exit(f"counterlight needs Python {VERSION}. Install it, and run this again.")


def install(extras):
    """Install once for each state of pyproject.toml."""
    project, stamp = (ROOT / "pyproject.toml").read_bytes(), HOME / f"installed{extras}"
    if stamp.exists() and stamp.read_bytes() == project:
        return
    print(f"Installing counterlight{extras} into {HOME}", file=sys.stderr)
    record = HOME / "pyvenv.cfg"
    current = record.exists() and f"version = {VERSION}." in record.read_text()
    command = [*interpreter(), "-m", "venv", *([] if current else ["--clear"]), HOME]
    if subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(f"Python could not make {HOME}. Its message is above.")
    command = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".{extras}"]
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit("pip could not install counterlight. Its message is above.")
    stamp.write_bytes(project)


def main(arguments):
    if arguments[:1] == ["test"]:
        install("[test]")
        command = [PYTHON, "-m", "pytest", "--numprocesses=2", "--dist=worksteal", *arguments[1:]]
        return subprocess.run(command, cwd=ROOT).returncode
    install("")
    return subprocess.run([PYTHON, "-m", "counterlight", *arguments]).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
