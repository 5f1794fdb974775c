/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_STREAM_H
#define BENCH_STREAM_H

#include <sys/types.h>

#include "door.h"

/* An open file of the module: of the loaded one, or of its build in this process. */
struct stream {
	int fd;
	struct module *module;
	struct order order;	/* only with a module */
};

#define STREAM_LINE	0
#define STREAM_ALL	SIZE_MAX

/* Write a work's text @piece bytes at a time, and read the answers after each piece. */
struct timing stream_run(const struct stream *stream, const struct work *work, size_t piece);
/* Do a work's bare lines by the batch ioctl, or its items of @width bytes if that is not 0. */
struct timing stream_batch(const struct stream *stream, const struct work *work, uint32_t width);

#endif /* BENCH_STREAM_H */
