/* SPDX-License-Identifier: GPL-2.0 */
/* The commands that take items: add, check, claim and delete. */
#ifndef ITEMS_H
#define ITEMS_H

#include "options.h"

int run_add(const struct options *options);
int run_check(const struct options *options);
int run_claim(const struct options *options);
int run_delete(const struct options *options);

#endif /* ITEMS_H */
