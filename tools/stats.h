/* SPDX-License-Identifier: GPL-2.0 */
/* stats, list and size. */
#ifndef STATS_H
#define STATS_H

#include "options.h"

int run_stats(const struct options *options);
int run_list(const struct options *options);
int run_size(const struct options *options);

#endif /* STATS_H */
