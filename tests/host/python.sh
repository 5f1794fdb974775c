# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The Python package and its examples, with no module. tests/run has built the wheel.

# shellcheck source=tests/conda.sh
. "$top/tests/conda.sh"

export PYTHONPATH=$top/build/programs/python:$top/tests/python:$top/examples
export PYTHONDONTWRITEBYTECODE=1 PIP_NO_INDEX=1 PIP_DISABLE_PIP_VERSION_CHECK=1 no_proxy='*'

python() {
	"${interpreter:-/usr/bin/python3}" "$@"
}

copy_checkout() {
	need git:git
	mkdir "$1"
	git -C "$top" ls-files --cached --others --exclude-standard |
		tar -C "$top" --ignore-failed-read -cT- | tar -xC "$1"
}

# unit MODULE...: quiet unless it fails. An empty $dev turns Python's slow checks off.
unit() {
	PYTHONDEVMODE=${dev-1} python -m unittest --buffer "$@" 2>log || fail "$(<log)"
	grep '^Ran [1-9]' log
	sed -n '/^OK (skipped=/p' log
}

# installs PIP-ARGUMENT...: into an empty environment, where it then works with no other library.
installs() {
	unset PYTHONPATH
	python -m venv --without-pip env
	python -m pip install -q --no-build-isolation --no-cache-dir --root-user-action=ignore \
		--target env/lib/*/site-packages "$@"
	is libc.so.6 eval "objdump -p env/lib/*/site-packages/kbloom/*.so |
		awk '/NEEDED/ && !/ld-linux/ { print \$2 }'"
	grep -q '^License: GPL-2.0-only' env/lib/*/site-packages/kbloom-*/METADATA
	cmp "$top/COPYING" env/lib/*/site-packages/kbloom/COPYING
	grep -q 'libsodium.*utf8proc' env/lib/*/site-packages/kbloom/NOTICE
	is "$PWD/env $(<"$top/VERSION") True False" env/bin/python -c 'if True:
		import kbloom
		f = kbloom.Filter(n=10, p=1e-9)
		print(kbloom.__file__.split("/lib/")[0], kbloom.__version__, f.claim("a"), "b" in f)'
}

test_in_memory() {
	unit in_memory
}

test_in_files() {
	unit in_files
}

test_in_interpreters() {
	unit in_interpreters
}

test_columns() {
	need_micromamba
	interpreter=$(frames_python) unit arrays frames
}

test_one_key_at_every_door() {
	need_micromamba
	interpreter=$(frames_python) unit doors
}

test_pandas_without_pyarrow() {
	need_micromamba
	interpreter=$(conda_python pandas python pandas)
	exits 1 'No module' python -c 'import pyarrow'
	unit arrays.Pandas
}

# The configuration lets mypy do without NumPy.
test_stubs_match() {
	need mypy:mypy
	MYPYPATH=$top/python python -m mypy.stubtest --mypy-config-file "$top/pyproject.toml" \
		kbloom._native
}

test_installs_from_a_wheel() {
	installs "$top"/build/programs/wheel/kbloom-*-cp310-abi3-linux_*.whl
	is PyInit__native eval 'nm -Dj --defined-only env/lib/*/site-packages/kbloom/*.abi3.so'
	need mypy:mypy
	exits 1 'incompatible type "float"' sh -c \
		'mypy --python-executable env/bin/python -c "import kbloom; kbloom.open().add(1.0)" >&2'
	mypy --python-executable env/bin/python -c 'if True:
		import kbloom
		f = kbloom.open()
		f.update([1, "a", None])
		print(f.claim_column([b"a"]), f.contains_column(range(len(f))))' >log ||
		fail "$(<log)"
}

# The repository is made of a source distribution, which tests that too.
test_installs_from_a_git_url() {
	copy_checkout tree
	mkdir repository
	(cd tree && python -c 'from setuptools import build_meta as b; b.build_sdist("..")' >../log 2>&1)
	tar -xf kbloom-*.tar.gz -C repository --strip-components=1
	git -C repository init -q
	git -C repository add .
	git -C repository -c user.name=test -c user.email=test@example.org commit -qm test
	CFLAGS=-O0 installs "git+file://$PWD/repository"
}

# In the headers of 3.12.1, Py_RETURN_NONE takes no reference, whatever Py_LIMITED_API says.
test_one_wheel_runs_on_every_python() {
	local oldest faulty newest builder

	need_micromamba
	oldest=$(conda_python oldest python=3.10)
	faulty=$(conda_python faulty python=3.12.1 pip setuptools wheel)
	newest=$(conda_python newest python pip setuptools wheel)
	copy_checkout tree
	for builder in "$faulty" "$newest"; do
		echo "built by $("$builder" -V)"
		rm -rf ./*.whl unpacked
		CFLAGS=-O0 "$builder" -m pip wheel -q --no-build-isolation --no-cache-dir ./tree
		python -m zipfile -e kbloom-*-cp310-abi3-*.whl unpacked
		PYTHONPATH=$PWD/unpacked:$top/tests/python interpreter=$oldest unit in_memory in_files
	done
	echo "built by $(python -V)"
	interpreter=$newest unit in_memory in_files in_interpreters
	interpreter=$oldest unit in_interpreters
}

test_manual() {
	PATH=/usr/bin:$PATH run_page "$top/docs/python.md" host
	is 'apple pear plum' bloomctl check -F seen.bloom apple pear plum fig
}

test_manual_on_columns() {
	need_micromamba
	interpreter=$(frames_python)
	PATH=${interpreter%/*}:$PATH run_page "$top/docs/python.md" frames
}

test_scrapy() {
	need python3-scrapy:/usr/lib/python3/dist-packages/scrapy
	dev='' unit crawling
}

test_password() {
	local word

	check() {
		echo "$1" | python "$top/examples/password.py" "$2"
	}
	for word in password 123456 'pâté '; do
		printf '%s:12\r\n' "$(printf %s "$word" | sha1sum | head -c40 | tr a-f A-F)"
	done >list
	bloomctl create -F good n=1000 p=1e-9
	cp good empty
	cp good capitals
	bloomctl add -F good -d: -k1 --lower -i list
	bloomctl add -F capitals -d: -k1 -i list
	head -c -1 good >short
	check 'correct horse' good
	exits 1 'known from a breach' check 'pâté ' good
	for word in missing empty capitals short list; do
		exits 1 "$word.*cannot be checked now" check 'correct horse' $word
	done
}

test_password_list_is_followed() {
	unit passwords
}

test_dask() {
	need_micromamba
	DASK_TEMPORARY_DIRECTORY=$PWD dev='' interpreter=$(frames_python) unit on_dask
}
