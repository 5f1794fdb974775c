/* SPDX-License-Identifier: GPL-2.0 */
/* Bringing a kept filter back, or making it the first time. */
#ifndef KEEP_RESTORE_H
#define KEEP_RESTORE_H

#include "options.h"

int run_restore(const struct options *options);

#endif /* KEEP_RESTORE_H */
