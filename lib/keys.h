/* SPDX-License-Identifier: GPL-2.0 */
/* Making a key: folding its fields, and joining them. */
#ifndef KB_KEYS_H
#define KB_KEYS_H

#include <kbloom.h>

/* Refuse a @fold that a caller has given, unless it is one. */
int kb_check_fold(enum kbloom_fold fold);

#endif /* KB_KEYS_H */
