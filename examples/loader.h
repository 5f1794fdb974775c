/* SPDX-License-Identifier: GPL-2.0 */
/* What the loaders share. On an error, each function names the cause and exits with 2. */
#ifndef LOADER_H
#define LOADER_H

#include <bpf/libbpf.h>

/* The BPF object that is built in. */
extern const char object_start[], object_end[];

/* Load the object's program. If @filter is missing, suggest making it with @words. */
struct bpf_program *load_program(const char *filter, const char *words);

/* Print the program's items until a signal ends that. @link is the result of attaching it. */
void print_events(struct bpf_link *link);

#endif /* LOADER_H */
