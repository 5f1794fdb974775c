/* SPDX-License-Identifier: GPL-2.0 */
/* Sizing words and statistics, between the core's forms and the caller's. */
#ifndef KB_FIGURES_H
#define KB_FIGURES_H

#include <kbloom.h>

#include "../filter/sizing.h"

int kb_parse_words(const char *words, struct bloom_sizing *sizing);
double kb_parse_rate(const char *text);
void kb_convert_stats(struct kbloom_stats *to, const struct bloom_stats *from);

#endif /* KB_FIGURES_H */
