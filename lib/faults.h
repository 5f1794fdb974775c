/* SPDX-License-Identifier: GPL-2.0 */
/* Surviving a mapped file that is cut short, or whose disk is full. */
#ifndef KB_FAULTS_H
#define KB_FAULTS_H

#include "../filter/deps.h"

struct kb_watch;

/*
 * From now on, a fault in the @size bytes at @base is not fatal. It raises *@faults, and
 * turns all those bytes into zeros. Returns NULL for want of memory.
 */
struct kb_watch *kb_watch_faults(void *base, size_t size, u32 *faults);
void kb_unwatch_faults(struct kb_watch *watch);

#endif /* KB_FAULTS_H */
