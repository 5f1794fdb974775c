// SPDX-License-Identifier: GPL-2.0
/*
 * Runs batches without the GIL, and keeps their answers and their count through any failure.
 * Functions here that return an int fail with -1 and an exception, unless they say otherwise.
 */
#include "job.h"

#include <time.h>

/*
 * Batches run for this long between two checks for signals. A check needs the GIL, which takes
 * 5 ms to get if another thread is using it.
 */
#define STRETCH_NS	50000000
#define INVALID_ROW	1
#define NO_MEMORY	2

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/*
 * Run batches for STRETCH_NS, or until the job has done @end rows, which is where @column ends.
 * Returns 0, INVALID_ROW, NO_MEMORY or a negative errno.
 */
static int run_stretch(struct job *job, struct kbloom *filter, const struct column *column,
		       size_t end, char *answers)
{
	uint64_t until = now() + STRETCH_NS;
	struct batch *batch = &job->batch;
	int err;

	do {
		if (!batch->rows && !column_fill(column, column->rows - (end - job->done), batch))
			return NO_MEMORY;
		if (!batch->rows)
			return INVALID_ROW;
		if (job->chosen)
			batch_keep(batch, job->chosen + job->done);
		err = batch_run(batch, filter, job->op, answers ? answers + job->done : NULL);
		if (err)
			return err;
		job->done += batch->rows;
		batch_clear(batch);
	} while (job->done < end && now() < until);
	return 0;
}

static int run_rows(struct job *job, const struct column *column, size_t rows)
{
	size_t end = job->done + rows;
	char *answers = NULL;

	if (job->chosen && end > job->chosen_size) {
		PyErr_SetString(PyExc_ValueError, "the column has more rows than it had");
		return -1;
	}
	/* The room comes first, so that no claim is made whose answer cannot be kept. */
	if (job->answers != Py_None) {
		if (PyByteArray_Resize(job->answers, end))
			return -1;
		answers = PyByteArray_AsString(job->answers);
		/*
		 * Give every row a null's answer: absent for a question, and new for a claim.
		 * A null then counts as done even if its batch cannot start.
		 */
		memset(answers + job->done, job->op == KBLOOM_CLAIM, rows);
	}
	while (job->done < end) {
		struct handle *handle = job->op == KBLOOM_ASK ? handle_get(job->self) :
							       handle_get_to_change(job->self);
		int err;

		if (!handle)
			return -1;
		err = without_gil(run_stretch(job, handle->filter, column, end, answers));
		if (handle_put(handle, err == -EINTR ? 0 : err) || PyErr_CheckSignals())
			return -1;
		if (err == NO_MEMORY) {
			PyErr_NoMemory();
			return -1;
		}
		if (err == INVALID_ROW) {
			PyErr_Format(PyExc_ValueError, "row %zu points outside its column",
				     job->done);
			return -1;
		}
	}
	return 0;
}

int job_check_width(size_t width)
{
	if (width && width <= BATCH_ROWS)
		return 0;
	PyErr_Format(PyExc_TypeError, "a key has 1 to %d fields, not %zu", BATCH_ROWS, width);
	return -1;
}

/* Do the batch that the caller has filled. */
int job_run_batch(struct job *job)
{
	return run_rows(job, NULL, job->batch.rows);
}

int job_run_column(struct job *job, const struct column *column)
{
	return run_rows(job, column, column->rows);
}

/* Give the exception the attribute "done". */
static void tell_progress(const struct job *job)
{
	PyObject *type, *error, *traceback, *done;

	PyErr_Fetch(&type, &error, &traceback);
	PyErr_NormalizeException(&type, &error, &traceback);
	done = PyLong_FromSize_t(job->done + batch_rows_done(&job->batch));
	if (done)
		PyObject_SetAttrString(error, "done", done);
	Py_DecRef(done);
	PyErr_Restore(type, error, traceback);
}

/* For changes, which have no answers, bytes in their place choose the rows. */
static int read_args(struct job *job, PyObject *args, PyObject **rows)
{
	job->chosen = NULL;
	if (!PyArg_ParseTuple(args, "COO", &job->op, rows, &job->answers))
		return -1;
	if (PyBytes_CheckExact(job->answers)) {
		job->chosen = PyBytes_AsString(job->answers);
		job->chosen_size = Py_SIZE(job->answers);
		job->answers = Py_None;
	}
	return 0;
}

/* @args are the operation, the rows for @read, and the answers. */
PyObject *job_do(struct object *self, PyObject *args, int (*read)(struct job *job, PyObject *rows))
{
	struct job *job;
	PyObject *rows;
	int failed;

	if (!self->handle)
		return raise_closed();
	job = PyMem_Malloc(sizeof(*job));
	if (!job)
		return PyErr_NoMemory();
	if (!batch_init(&job->batch)) {
		PyMem_Free(job);
		return PyErr_NoMemory();
	}
	job->self = self;
	job->done = 0;
	failed = read_args(job, args, &rows) || read(job, rows);
	if (failed)
		tell_progress(job);
	free(job->batch.text);
	PyMem_Free(job);
	return failed ? NULL : Py_NewRef(Py_None);
}
