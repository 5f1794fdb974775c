/* SPDX-License-Identifier: GPL-2.0 */
/* What the library's tests share. Each runs in a directory that it may fill. */
#ifndef COMMON_H
#define COMMON_H

#include <pthread.h>
#include <sys/resource.h>

#include "../../include/kbloom.h"
#include "../e2e/harness.h"

#define PART	4096
#define NOBODY	1001
/* Of the files that this release writes. */
#define FORMAT_VERSION	4
/* The offset of the first layer. */
#define FIRST_PART	(2 * PART)
/* Each file in tests/data has the items 1 to this, as seq prints them. */
#define SAMPLE_ITEMS	2000
/* The k of a static filter, at the highest p and at the lowest. */
#define LEAST_WIDTH	2
#define MOST_WIDTH	30

void check_said(const char *text, int line);

/* A call fails with @error, and its sentence has @text. */
#define REFUSED(call, error, text)	({ EQUAL(call, -(error)); check_said(text, __LINE__); })
#define NO_HANDLE(call, error, text)	REFUSED((call) ? 0 : -errno, error, text)

/* One of each kind, mode and hash. All take 20,000 items, and err on none of ours. */
extern const char *const sizings[6];

struct kbloom *opened(struct kbloom *filter);
struct kbloom_stats stats_of(struct kbloom *filter);
struct blob bytes_of(struct kbloom *filter);
void make_file(const char *path, const char *words, uint64_t items);
const char *rate_for(unsigned int width);
struct kbloom *built_from(const char *words, uint64_t items);
struct blob file_bytes(const char *path);
void put_bytes(const char *path, struct blob blob);
int pipe_of(struct blob blob);
struct stat inode_of(const char *path);
int entries_in(const char *directory);
void need_root(void);

struct kbloom *share(const char *path);
int version_of(const char *path);
uint64_t unchecked_in(const char *path);
void flip(const char *path, off_t offset);
void copy_sample(const char *name, const char *path);
long sample_items_in(struct kbloom *filter);
long found_in(const char *path, uint64_t first, uint64_t count);
void add_and_close(const char *path, uint64_t first, uint64_t count);
void add_and_die(const char *path, uint64_t first, uint64_t count);
void let_handles_look(void);
void fail_after(unsigned int limit);

/* If this is not 0, it is the type that every file system seems to have. */
extern uint32_t pretended_file_system;

void need_mounts(void);
void need_tmpfs(const char *directory, const char *options);
void avoid_the_disk(void);

/* Item i is the 8 bytes of i. Each returns how many answers were 1, or the first error. */
long singly(struct kbloom *filter, int op, uint64_t first, uint64_t count);
long together(struct kbloom *filter, int op, uint64_t first, uint64_t count);

void check_batches(struct kbloom *filter);
void check_folding(struct kbloom *filter);
void check_reference(struct kbloom *(*make)(const char *words));
void check_static_reference(struct kbloom *(*load)(struct blob snapshot));
void check_takes_no_change(struct kbloom *filter);
long process_figure(const char *file, const char *name);
int calls_in_asking(struct kbloom *filter, uint64_t count);
pthread_t start(void *(*run)(void *), void *argument);
void finish(pthread_t thread);

#endif /* COMMON_H */
