/* SPDX-License-Identifier: GPL-2.0 */
/* create, remove, clear, seal and unseal. */
#ifndef MANAGE_H
#define MANAGE_H

#include "options.h"

int run_create(const struct options *options);
int run_remove(const struct options *options);
int run_clear(const struct options *options);
int run_seal(const struct options *options);
int run_unseal(const struct options *options);

/* Dies, with the cause and its remedy, if creating or removing the live filter @name failed. */
void check_managed(int result, const char *verb, const char *name);

#endif /* MANAGE_H */
