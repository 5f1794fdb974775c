# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The lint's own check can fail.

test_includes() {
	local includes=$top/tests/includes.py

	need python3:python3
	mkdir filter kernel tools include
	touch filter/{a,b}.h kernel/c.h include/kbloom.h
	printf '#include "%s"\n' a.h b.h >filter/a.c
	echo '#include "../filter/a.h"' >kernel/c.c
	echo '#include <kbloom.h>' >tools/d.c
	"$includes" filter/* kernel/* tools/*

	echo '#include "a.h"' >filter/b.c
	exits 1 'a cycle: filter/. -> filter/. -> filter/.$' "$includes" filter/*
	echo '#include "../kernel/c.h"' >filter/b.c
	exits 1 'filter/b.c may not include kernel/c.h' "$includes" filter/*
	echo '#include <filter/a.h>' >tools/d.c
	exits 1 'tools/d.c may not include filter/a.h' "$includes" tools/*
}
