/* SPDX-License-Identifier: GPL-2.0 */
/* From a list's hashes to a static table. */
#ifndef KB_SOLVER_H
#define KB_SOLVER_H

#include "../../filter/table.h"
#include "sorter.h"

/* @sizing lacks only what follows from the count. Fails with ERR_PTR() of a bare errno. */
struct bloom_table *kb_solve(const struct kb_sorter *hashes, const char *directory,
			     struct bloom_sizing sizing, struct bloom_allocator *alloc);

#endif /* KB_SOLVER_H */
