/* SPDX-License-Identifier: GPL-2.0 */
/* A job: one call's operation on many rows, which is done in batches. */
#ifndef KBLOOM_PYTHON_JOB_H
#define KBLOOM_PYTHON_JOB_H

#include "handle.h"

#include "column.h"

/**
 * struct job - one call's operation on many rows
 * @self: the filter
 * @op: a KBLOOM_ operation
 * @answers: a bytearray, which gets a byte for each row; or None
 * @chosen: NULL, or a byte for each row: 1 to do it, and 0 to leave it out
 * @chosen_size: how many bytes those are
 * @done: the rows of all earlier batches
 * @batch: the rows that come next
 */
struct job {
	struct object *self;
	int op;
	PyObject *answers;
	const char *chosen;
	size_t chosen_size;
	size_t done;
	struct batch batch;
};

PyObject *job_do(struct object *self, PyObject *args, int (*read)(struct job *job, PyObject *rows));
int job_check_width(size_t width);
int job_run_batch(struct job *job);
int job_run_column(struct job *job, const struct column *column);

#endif
