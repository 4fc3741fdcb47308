#!/usr/bin/env bash
# Runs the tests with the oldest versions that pyproject.toml allows of its direct dependencies.
# Any arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

environment=$(mktemp -d)
trap 'rm -rf "$environment"' EXIT
python3 -m venv "$environment"
source "$environment/bin/activate"
python -m pip install --quiet uv
uv pip install --resolution lowest-direct --editable ".[test]"
python -m pytest -n auto "$@"
