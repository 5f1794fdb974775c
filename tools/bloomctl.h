/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BLOOMCTL_H
#define BLOOMCTL_H

#include <stdlib.h>
#include <sys/types.h>

#include "filter/formulas.h"
#include "filter/words.h"

/* As grep's. */
enum { EXIT_FOUND, EXIT_NONE, EXIT_TROUBLE };

/* The command line. */
struct options {
	const char *filter;	/* empty for the default one */
	const char *from, *group, *mode;
	bool zero, invert, count, quiet, allow_loss, force, json, prometheus, all;
	int argc;
	char **argv;
};

/* report.c */
__printf(1, 2) _Noreturn void die(const char *format, ...);
__printf(1, 2) void say(const char *format, ...);
void progress(const char *doing, u64 done, u64 total);
void progress_end(void);
const char *human_bytes(double bytes);
void write_all(int fd, const void *data, size_t size, const char *name);

/* device.c */
const char *node_of(const char *filter);
_Noreturn void die_missing(const char *filter, bool plain);
int open_filter(const char *filter, int access);
bool read_statistic(const char *filter, const char *name, char value[32]);
double statistic(const char *filter, const char *name);
int try_control(int fd, unsigned long command, struct bloom_control_args *args, const char *about);
int control(int fd, unsigned long command, struct bloom_control_args *args, const char *about);
void check_name(const char *name);

/* items.c */
int run_add(const struct options *options);
int run_check(const struct options *options);
int run_claim(const struct options *options);

/* manage.c */
void parse_sizing(char **words, int count, struct bloom_sizing *sizing);
int run_create(const struct options *options);
int run_remove(const struct options *options);
int run_clear(const struct options *options);
int run_seal(const struct options *options);
int run_unseal(const struct options *options);

/* snapshot.c */
bool send_snapshot(int device, unsigned long command, struct bloom_control_args *args,
		   const char *path);
int run_save(const struct options *options);
int run_load(const struct options *options);
int run_merge(const struct options *options);

/* stats.c */
int run_stats(const struct options *options);
int run_list(const struct options *options);
int run_size(const struct options *options);

#endif /* BLOOMCTL_H */
