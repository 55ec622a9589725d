#!/usr/bin/env bash
# Uses every command on the lowest versions that pyproject.toml declares, and on the newest Python
# for which the dependencies have wheels. conda-forge supplies that Python where micromamba is installed.
#
# Usage: scripts/check-versions.sh [lowest] [newest]
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH

install() { "$1/bin/python" -m pip --quiet --disable-pip-version-check install --no-compile "${@:2}"; }

use_every_command() (
    cmreport=$1/bin/cmreport
    mkdir "$1-work" && cd "$1-work"
    cp -R "$root/configs" "$root/sample_data" .
    "$cmreport" --help >/dev/null
    "$cmreport" run 2>bare.log || [ $? = 2 ] || { cat bare.log; exit 1; }
    "$cmreport" init sample_data/digits/logistic.csv </dev/null >/dev/null
    "$cmreport" check cmreport.yaml >/dev/null
    "$cmreport" compare sample_data/digits/*.csv --truth false --format json </dev/null >/dev/null 2>&1
    "$cmreport" sample reports/compare/config.yaml --size 50 --out sheet.csv >/dev/null
    "$1/bin/python" sample_data/make_up.py
    for config in configs/*.yaml; do
        case $config in
            *nightly* | *examples*) ;; # These need a script to prepare their inputs.
            *) "$cmreport" run "$config" --quiet --format html,json,csv,markdown,junit ;;
        esac
    done
    for night in first second; do
        "$cmreport" run configs/binary.yaml --quiet --out "$night" --label "$night" --set history=runs.sqlite
    done
    "$cmreport" verify second/report.pdf --config configs/binary.yaml --set history=runs.sqlite >/dev/null
    "$cmreport" render "$root/tests/fixtures/v1/results.json" --out rendered >/dev/null
    echo "Every command works on $("$1/bin/python" --version), $2."
)

lowest() {
    python3 -m venv "$work/lowest"
    python3 - "$root/pyproject.toml" >"$work/lowest.txt" <<'PYTHON'
import sys
import tomllib

with open(sys.argv[1], "rb") as file:
    print("\n".join(each.replace(">=", "==") for each in tomllib.load(file)["project"]["dependencies"]))
PYTHON
    install "$work/lowest" --constraint "$work/lowest.txt" "$root"
    use_every_command "$work/lowest" "with the lowest declared versions"
}

make_environment() {
    rm -rf "$work/newest"
    "python$1" -m venv "$work/newest" 2>/dev/null ||
        micromamba create --quiet --yes --prefix "$work/newest" --channel conda-forge "python=$1" pip >/dev/null 2>&1
}

newest() {
    for version in 3.{17..11}; do
        make_environment "$version" || continue
        if install "$work/newest" --only-binary :all: "$root" 2>"$work/install.log"; then
            use_every_command "$work/newest" "the newest that could be installed"
            return
        fi
        echo "Python $version is passed over: $(tail -n 1 "$work/install.log")"
    done
    echo "No Python could be installed." >&2
    return 1
}

[ $# -gt 0 ] || set -- lowest newest
for check in "$@"; do
    case $check in
        lowest | newest) "$check" ;;
        *) echo "Unknown check '$check'. Give lowest or newest." >&2; exit 2 ;;
    esac
done
