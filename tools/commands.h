/* SPDX-License-Identifier: GPL-2.0 */
/* The commands, which main.c lists. Each returns the exit status. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include "options.h"
#include "target.h"

/* build.c */
int run_build(const struct options *options);

/* items.c */
int run_add(const struct options *options);
int run_check(const struct options *options);
int run_claim(const struct options *options);
int run_delete(const struct options *options);
/* run_add(), to a @list from kbloom_gather(), which stays open. */
int gather_items(const struct options *options, struct target list);

/* manage.c */
int run_create(const struct options *options);
int run_remove(const struct options *options);
int run_clear(const struct options *options);
int run_seal(const struct options *options);
int run_unseal(const struct options *options);

/* snapshot.c */
int run_save(const struct options *options);
int run_load(const struct options *options);
int run_merge(const struct options *options);
int run_verify(const struct options *options);

/* stats.c */
int run_stats(const struct options *options);
int run_list(const struct options *options);
int run_size(const struct options *options);

/* keep/ */
int run_restore(const struct options *options);
int run_checkpoint(const struct options *options);

#endif /* COMMANDS_H */
