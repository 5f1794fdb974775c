/* SPDX-License-Identifier: GPL-2.0 */
/* Statistics for programs. @file is the path of a filter that is not live, or NULL. */
#ifndef METRICS_H
#define METRICS_H

#include <kbloom.h>

void print_json(const struct kbloom_stats *stats, const char *file);
void print_prometheus(const struct kbloom_stats *stats, size_t count, const char *file);

#endif /* METRICS_H */
