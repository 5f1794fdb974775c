/* SPDX-License-Identifier: GPL-2.0 */
/* The module in a process: one filter with one file open read-write, never blocking. */
#ifndef BLOOM_USERSPACE_MODULE_H
#define BLOOM_USERSPACE_MODULE_H

#include <stdbool.h>
#include <sys/types.h>

struct module;
struct bloom_filter;
struct bloom_stats;

/* Returns NULL if the words are refused. @vector is granted where the CPU allows. */
struct module *module_open(const char *words, bool vector, unsigned long long max_bytes);
void module_close(struct module *module);
/* Close the file, so that its last line takes effect, and open another. */
void module_reopen(struct module *module);
struct bloom_filter *module_filter(struct module *module);
unsigned long long module_bytes(struct module *module);
struct bloom_stats module_stats(struct module *module);

/* If set, it is told where the vector path turns preemption off, and on again. */
extern void (*module_fpu_watcher)(bool beginning);

/* The same for interrupts, which only a filter that allows BPF turns off. */
extern void (*module_irq_watcher)(bool off);

/* These return a negative errno for an error. */
int module_allow_bpf(struct module *module, bool allowed);
/* As a BPF program does it. @op is BLOOM_ADD, BLOOM_CLAIM or BLOOM_DELETE. */
int module_write_atomic(struct module *module, int op, const void *item, size_t size);
ssize_t module_write(struct module *module, const void *data, size_t size);
ssize_t module_read(struct module *module, void *data, size_t size);
long module_ioctl(struct module *module, unsigned int command, void *argument);

#endif /* BLOOM_USERSPACE_MODULE_H */
