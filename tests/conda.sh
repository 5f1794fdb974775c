# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Pythons from conda-forge, for tests and the benchmark. They need micromamba.

# conda_python NAME PACKAGE...: prints an interpreter of conda-forge's, which is renewed monthly.
conda_python() {
	echo "$(cached "python-$1" "${*:2} $(date +%Y-%m)" conda_environment "${@:2}")/env/bin/python"
}

conda_environment() {
	micromamba create -q -y -p "${*: -1}/env" --override-channels -c conda-forge "${@:1:$#-1}"
}

frames_python() {
	conda_python frames python numpy pandas pyarrow polars python-duckdb dask-core distributed
}

need_micromamba() {
	command -v micromamba >/dev/null || skip 'this needs micromamba'
}
