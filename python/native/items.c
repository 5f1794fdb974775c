// SPDX-License-Identifier: GPL-2.0
/* Items that are Python objects: one at a time, and from an iterable. */
#include "items.h"
#include "job.h"

/*
 * Whether @value is bytes or str. If so, @item gets its bytes, which last as long as @value does.
 * For a str that has no UTF-8 form, @item->data is NULL and an exception is set.
 */
static inline bool is_text(PyObject *value, struct kbloom_item *item)
{
	Py_ssize_t size;

	/*
	 * On the stable ABI a check for subclasses is a call, so the exact types come first.
	 * That saves 7% of the time for a list of str.
	 */
	if (PyLong_CheckExact(value))
		return false;
	if (PyBytes_CheckExact(value) || (!PyUnicode_CheckExact(value) && PyBytes_Check(value))) {
		item->data = PyBytes_AsString(value);
		size = Py_SIZE(value);
	} else if (PyUnicode_CheckExact(value) || PyUnicode_Check(value)) {
		item->data = PyUnicode_AsUTF8AndSize(value, &size);
	} else {
		return false;
	}
	item->size = size;
	return true;
}

static inline bool is_small_integer(PyObject *value, uint64_t *bits)
{
	int overflow;

	if (!PyLong_CheckExact(value))
		return false;
	*bits = PyLong_AsLongLongAndOverflow(value, &overflow);
	return !overflow;
}

/* The item of any other @value, as bytes. If it is a null and @nulls allows that, None. */
static PyObject *convert(struct object *self, PyObject *value, bool nulls)
{
	/* Python's cache of attributes would keep each copy of a name that is not interned. */
	PyObject *name = PyUnicode_InternFromString(nulls ? "_item_or_null" : "_item");
	PyObject *text = name ? PyObject_CallMethodObjArgs(&self->base, name, value, NULL) : NULL;

	Py_DecRef(name);
	return text;
}

typedef int (*op_t)(struct kbloom *filter, const void *item, size_t size);

static int change_slowly(struct object *self, op_t op, struct kbloom_item item)
{
	struct handle *handle = handle_get_to_change(self);
	int answer;

	if (!handle)
		return -1;
	answer = waiting(op(handle->filter, item.data, item.size));
	if (handle_put(handle, answer))
		return -1;
	return answer;
}

/*
 * Returns the library's answer, or -1 with an exception. The GIL costs more to give up than an
 * item does, so it is kept, unless a change may have to wait for another process or thread.
 */
static inline int do_item(struct object *self, op_t op, struct kbloom_item item)
{
	struct handle *handle = self->handle;
	int answer;

	if (!handle) {
		raise_closed();
		return -1;
	}
	if (op != kbloom_ask && (handle->may_wait || handle->users > 1))
		return change_slowly(self, op, item);
	sigbus_check(&handle->sigbus);
	answer = op(handle->filter, item.data, item.size);
	if (answer >= 0)
		return answer;
	raise_error(answer);
	return -1;
}

static int do_other(struct object *self, op_t op, PyObject *value)
{
	struct kbloom_item item;
	char room[DECIMAL_ROOM];
	PyObject *text;
	uint64_t bits;
	int answer;

	if (is_small_integer(value, &bits))
		return do_item(self, op, decimal(room, bits, true));
	text = convert(self, value, false);
	answer = text && is_text(text, &item) ? do_item(self, op, item) : -1;
	Py_DecRef(text);
	return answer;
}

static inline int do_one(struct object *self, op_t op, PyObject *value)
{
	struct kbloom_item item;

	if (!is_text(value, &item))
		return do_other(self, op, value);
	return item.data ? do_item(self, op, item) : -1;
}

int object_contains(struct object *self, PyObject *item)
{
	return do_one(self, kbloom_ask, item);
}

PyObject *object_add(struct object *self, PyObject *item)
{
	return do_one(self, kbloom_add, item) < 0 ? NULL : Py_NewRef(Py_None);
}

PyObject *object_claim(struct object *self, PyObject *item)
{
	int seen = do_one(self, kbloom_claim, item);

	if (seen < 0)
		return NULL;
	return Py_NewRef(seen ? Py_False : Py_True);
}

PyObject *object_discard(struct object *self, PyObject *item)
{
	return do_one(self, kbloom_delete, item) < 0 ? NULL : Py_NewRef(Py_None);
}

/*
 * Add the iterator's next row to the batch. Returns false at the end, or with an exception.
 * *@row keeps that row alive until the next call, as a long item is not copied.
 */
static bool add_next(struct job *job, PyObject *iterator, PyObject **row)
{
	struct batch *batch = &job->batch;
	struct kbloom_item item;
	uint64_t bits;

	Py_DecRef(*row);
	*row = PyIter_Next(iterator);
	while (*row) {
		PyObject *other = *row;

		if (is_text(*row, &item)) {
			if (item.data)
				batch_add_copy(batch, item, item.size);
			return item.data;
		}
		if (is_small_integer(*row, &bits)) {
			batch_add_integer(batch, bits, true);
			return true;
		}
		if (*row == Py_None) {
			batch_add_null(batch);
			return true;
		}
		*row = convert(job->self, other, true);
		Py_DecRef(other);
	}
	return false;
}

/* As with set.update(), the items before a bad one are done, and then its exception is raised. */
static int read_iterator(struct job *job, PyObject *iterator)
{
	PyObject *type = NULL, *value, *traceback, *row = NULL;
	bool more = true;
	int failed = 0;

	while (more && !failed) {
		while (more && !batch_is_full(&job->batch))
			more = add_next(job, iterator, &row);
		PyErr_Fetch(&type, &value, &traceback);
		failed = job_run_batch(job);
	}
	Py_DecRef(row);
	if (!failed) {
		PyErr_Restore(type, value, traceback);
		return type ? -1 : 0;
	}
	Py_DecRef(type);
	Py_DecRef(value);
	Py_DecRef(traceback);
	return -1;
}

PyObject *object_run(struct object *self, PyObject *args)
{
	return job_do(self, args, read_iterator);
}
