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

static int character_of(op_t op)
{
	if (op == kbloom_ask)
		return KBLOOM_ASK;
	if (op == kbloom_add)
		return KBLOOM_ADD;
	return op == kbloom_claim ? KBLOOM_CLAIM : KBLOOM_DELETE;
}

/* Returns as do_item(). A key of several fields goes as a batch of one row. */
static int do_tuple(struct object *self, op_t op, PyObject *tuple)
{
	PyObject *name = PyUnicode_InternFromString("_do_key");
	PyObject *character = name ? PyUnicode_FromOrdinal(character_of(op)) : NULL;
	PyObject *seen = NULL;
	int answer;

	if (character)
		seen = PyObject_CallMethodObjArgs(&self->base, name, character, tuple, NULL);
	answer = seen ? PyObject_IsTrue(seen) : -1;
	Py_DecRef(seen);
	Py_DecRef(character);
	Py_DecRef(name);
	return answer;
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
	if (PyTuple_Check(value))
		return do_tuple(self, op, value);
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
 * Add the item or the null that *@value is. Returns false with an exception.
 * *@value may be replaced by its item, and has to stay alive, as a long item is not copied.
 */
static inline bool add_value(struct job *job, PyObject **value)
{
	struct batch *batch = &job->batch;
	struct kbloom_item item;
	uint64_t bits;

	while (*value) {
		PyObject *other = *value;

		if (is_text(*value, &item)) {
			if (item.data)
				batch_add_copy(batch, item, item.size);
			return item.data;
		}
		if (is_small_integer(*value, &bits)) {
			batch_add_integer(batch, bits, true);
			return true;
		}
		if (*value == Py_None) {
			batch_add_null(batch);
			return true;
		}
		*value = convert(job->self, other, true);
		Py_DecRef(other);
	}
	return false;
}

/* Returns false with an exception, and has then added nothing. */
static bool add_tuple(struct job *job, PyObject *tuple)
{
	struct batch *batch = &job->batch;
	struct key_start start = batch_begin_key(batch, Py_SIZE(tuple));
	bool added = true;

	for (Py_ssize_t i = 0; added && i < Py_SIZE(tuple); i++) {
		PyObject *field = Py_NewRef(PyTuple_GetItem(tuple, i));

		added = add_value(job, &field);
		if (added && batch->last.data && !batch_copy_last(batch)) {
			PyErr_NoMemory();
			added = false;
		}
		Py_DecRef(field);
	}
	if (added)
		batch_end_key(batch, start);
	else
		batch_drop_key(batch, start);
	return added;
}

static inline bool is_tuple(PyObject *value)
{
	/* As in is_text(), the exact types spare a call. */
	if (PyUnicode_CheckExact(value) || PyBytes_CheckExact(value) || PyLong_CheckExact(value))
		return false;
	return PyTuple_Check(value);
}

/**
 * struct rows - an iterator of rows
 * @iterator: gives them
 * @row: the latest, or NULL
 * @is_waiting: @row did not suit the last batch, and is to start the next
 */
struct rows {
	PyObject *iterator;
	PyObject *row;
	bool is_waiting;
};

/* Add the next row to the batch, or leave it waiting. Returns false at the end, or on an error. */
static bool add_next(struct job *job, struct rows *rows)
{
	struct batch *batch = &job->batch;

	if (!rows->is_waiting) {
		Py_DecRef(rows->row);
		rows->row = PyIter_Next(rows->iterator);
		if (!rows->row)
			return false;
	}
	if (!is_tuple(rows->row)) {
		rows->is_waiting = batch->width > 1 && rows->row != Py_None;
		return rows->is_waiting || add_value(job, &rows->row);
	}
	if (job_check_width(Py_SIZE(rows->row)))
		return false;
	rows->is_waiting = !batch_takes_key(batch, Py_SIZE(rows->row));
	return rows->is_waiting || add_tuple(job, rows->row);
}

/* As with set.update(), the items before a bad one are done, and then its exception is raised. */
static int read_iterator(struct job *job, PyObject *iterator)
{
	PyObject *type = NULL, *value, *traceback;
	struct rows rows = { iterator };
	bool more = true;
	int failed = 0;

	while (more && !failed) {
		do
			more = add_next(job, &rows);
		while (more && !rows.is_waiting && !batch_is_full(&job->batch));
		PyErr_Fetch(&type, &value, &traceback);
		failed = job_run_batch(job);
	}
	Py_DecRef(rows.row);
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
