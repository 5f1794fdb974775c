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
#define PENDING		"kbloom.pending"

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
		char *own_answers = answers ? answers + job->done : NULL;

		if (!batch->rows && !column_fill(column, column->rows - (end - job->done), batch))
			return NO_MEMORY;
		if (!batch->rows)
			return INVALID_ROW;
		if (job->pending)
			err = pending_run(job->pending, batch, filter, own_answers);
		else
			err = batch_run(batch, filter, job->op, own_answers);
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

	/* The room comes first, so that no claim is made whose answer cannot be kept. */
	if (job->answers != Py_None) {
		if (PyByteArray_Resize(job->answers, end))
			return -1;
		answers = PyByteArray_AsString(job->answers);
		/*
		 * Give every row a null's answer: absent for a question, and new for a claim.
		 * A null then counts as done even if its batch cannot start.
		 */
		memset(answers + job->done, job->op == KBLOOM_CLAIM || job->pending, rows);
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

/* @op is the operation's character, or what object_pending() has given. */
static int read_op(struct job *job, PyObject *op)
{
	job->pending = NULL;
	if (!PyCapsule_CheckExact(op))
		return PyArg_Parse(op, "C", &job->op) ? 0 : -1;
	job->op = KBLOOM_ASK;
	job->pending = PyCapsule_GetPointer(op, PENDING);
	return job->pending ? 0 : -1;
}

/* @args are the operation, the rows for @read, and the answers. */
PyObject *job_do(struct object *self, PyObject *args, int (*read)(struct job *job, PyObject *rows))
{
	struct job *job;
	PyObject *op, *rows;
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
	failed = !PyArg_ParseTuple(args, "OOO", &op, &rows, &job->answers) || read_op(job, op) ||
		 read(job, rows);
	if (failed)
		tell_progress(job);
	free(job->batch.text);
	PyMem_Free(job);
	return failed ? NULL : Py_NewRef(Py_None);
}

static void free_pending(PyObject *capsule)
{
	struct pending *pending = PyCapsule_GetPointer(capsule, PENDING);

	pending_destroy(pending);
	PyMem_Free(pending);
}

/* Even a batch with no items needs write permission. Without that, work would be done in vain. */
static int check_writable(struct object *self)
{
	struct kbloom_batch none = { .op = KBLOOM_ADD, .separator = '\n', .text = "" };
	struct handle *handle = handle_get_to_change(self);

	return handle ? handle_put(handle, waiting(kbloom_run(handle->filter, &none))) : -1;
}

/* Returns a capsule for the new rows of one call. @words size the filter that finds repeats. */
PyObject *object_pending(struct object *self, PyObject *words)
{
	struct pending *pending;
	PyObject *capsule;
	const char *text;

	if (!PyArg_Parse(words, "s", &text) || check_writable(self))
		return NULL;
	pending = PyMem_Calloc(1, sizeof(*pending));
	if (!pending)
		return PyErr_NoMemory();
	capsule = PyCapsule_New(pending, PENDING, free_pending);
	if (!capsule) {
		PyMem_Free(pending);
		return NULL;
	}
	pending->seen = without_gil(kbloom_new(text));
	if (pending->seen)
		return capsule;
	raise_error(-errno);
	Py_DecRef(capsule);
	return NULL;
}

static int read_pending(struct job *job, PyObject *capsule)
{
	struct pending *pending = PyCapsule_GetPointer(capsule, PENDING);
	size_t at = 0;

	if (!pending)
		return -1;
	while (pending_fill(pending, &at, &job->batch))
		if (job_run_batch(job))
			return -1;
	return 0;
}

PyObject *object_run_pending(struct object *self, PyObject *args)
{
	return job_do(self, args, read_pending);
}
