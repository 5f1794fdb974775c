/* SPDX-License-Identifier: GPL-2.0 */
/* A job: one call's operation on many rows, which is done in batches. */
#ifndef KBLOOM_PYTHON_JOB_H
#define KBLOOM_PYTHON_JOB_H

#include "handle.h"

#include "column.h"
#include "pending.h"

/**
 * struct job - one call's operation on many rows
 * @self: the filter
 * @op: a KBLOOM_ operation
 * @pending: if not NULL, @op only asks, and the rows that are new wait in this
 * @answers: a bytearray, which gets a byte for each row; or None
 * @done: the rows of all earlier batches
 * @batch: the rows that come next
 */
struct job {
	struct object *self;
	int op;
	struct pending *pending;
	PyObject *answers;
	size_t done;
	struct batch batch;
};

PyObject *job_do(struct object *self, PyObject *args, int (*read)(struct job *job, PyObject *rows));
int job_check_width(size_t width);
int job_run_batch(struct job *job);
int job_run_column(struct job *job, const struct column *column);

PyObject *object_pending(struct object *self, PyObject *words);
PyObject *object_run_pending(struct object *self, PyObject *args);

#endif
