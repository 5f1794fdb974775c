// SPDX-License-Identifier: GPL-2.0
/* Operations on items: one at a time, and in batches that run without the GIL. */
#include "items.h"

/* These bound what a batch keeps alive, and how long a signal waits. */
#define BATCH_ITEMS	4096
#define BATCH_BYTES	(4 << 20)

struct batch {
	size_t count;
	PyObject *owners[BATCH_ITEMS];
	struct kbloom_item items[BATCH_ITEMS];
	unsigned char answers[BATCH_ITEMS / 8];
};

/* Find the bytes of @owner, which last as long as it does. */
static inline int item_of(PyObject *owner, struct kbloom_item *item)
{
	Py_ssize_t size = 0;

	/* On the stable ABI a check for subclasses is a call, so the exact types come first. */
	if (PyBytes_CheckExact(owner) || (!PyUnicode_CheckExact(owner) && PyBytes_Check(owner))) {
		item->data = PyBytes_AsString(owner);
		size = Py_SIZE(owner);
	} else if (PyUnicode_CheckExact(owner) || PyUnicode_Check(owner)) {
		item->data = PyUnicode_AsUTF8AndSize(owner, &size);
	} else {
		item->data = NULL;
		PyErr_Format(PyExc_TypeError, "an item is bytes or str, not %R", Py_TYPE(owner));
	}
	item->size = size;
	return item->data ? 0 : -1;
}

/* This keeps the GIL, which costs more to give up than a question does, and so needs no hold. */
int object_contains(struct object *self, PyObject *owner)
{
	struct kbloom_item item;
	int answer;

	if (item_of(owner, &item))
		return -1;
	if (!self->handle) {
		raise_closed();
		return -1;
	}
	answer = kbloom_ask(self->handle->filter, item.data, item.size);
	if (answer >= 0)
		return answer;
	raise_error(answer);
	return -1;
}

/* Returns the library's answer, or -1 with an exception. */
static int change(struct object *self, PyObject *owner,
		  int (*op)(struct kbloom *filter, const void *item, size_t size))
{
	struct kbloom_item item;
	struct handle *handle;
	int answer;

	if (item_of(owner, &item))
		return -1;
	handle = handle_get_to_change(self);
	if (!handle)
		return -1;
	/* It may wait for another process, or for a user other than the object and this call. */
	do {
		if (handle->may_wait || handle->users > 2)
			answer = without_gil(op(handle->filter, item.data, item.size));
		else
			answer = op(handle->filter, item.data, item.size);
	} while (interrupted(answer));
	return handle_put(handle, answer) ?: answer;
}

PyObject *object_add(struct object *self, PyObject *item)
{
	return change(self, item, kbloom_add) < 0 ? NULL : Py_NewRef(Py_None);
}

PyObject *object_claim(struct object *self, PyObject *item)
{
	int seen = change(self, item, kbloom_claim);

	return seen < 0 ? NULL : PyBool_FromLong(!seen);
}

PyObject *object_discard(struct object *self, PyObject *item)
{
	return change(self, item, kbloom_delete) < 0 ? NULL : Py_NewRef(Py_None);
}

/* Returns whether @iterator may have more. If not, it may have left an exception. */
static bool fill_batch(struct batch *batch, PyObject *iterator)
{
	size_t bytes = 0;

	for (batch->count = 0; batch->count < BATCH_ITEMS && bytes < BATCH_BYTES; batch->count++) {
		struct kbloom_item *item = &batch->items[batch->count];
		PyObject *owner = PyIter_Next(iterator);

		if (!owner || item_of(owner, item)) {
			Py_DecRef(owner);
			return false;
		}
		batch->owners[batch->count] = owner;
		bytes += item->size;
	}
	return true;
}

/* Append the answers to @list, even those before a failure. A claim's is whether it was won. */
static int run_batch(struct object *self, int op, struct batch *batch, PyObject *list)
{
	struct handle *handle = op == KBLOOM_ASK ? handle_get(self) : handle_get_to_change(self);
	unsigned char *answers = list == Py_None ? NULL : batch->answers;
	size_t done = 0, i;
	int err, failed = 0;

	if (!handle)
		return -1;
	do {
		err = without_gil(kbloom_run_items(handle->filter, op, batch->items, batch->count,
						   answers, &done));
	} while (!done && interrupted(err));
	for (i = 0; answers && i < done && !failed; i++) {
		bool seen = answers[i / 8] >> i % 8 & 1;

		failed = PyList_Append(list, seen == (op == KBLOOM_ASK) ? Py_True : Py_False);
	}
	return handle_put(handle, failed ? 0 : err) ?: failed;
}

/* As with set.update(), the items before a bad one are done, and then its exception is raised. */
static int run_all(struct object *self, int op, struct batch *batch, PyObject *iterator,
		   PyObject *list)
{
	PyObject *type, *value, *traceback;
	bool more;
	int failed;

	do {
		more = fill_batch(batch, iterator);
		PyErr_Fetch(&type, &value, &traceback);
		failed = batch->count ? run_batch(self, op, batch, list) : 0;
		while (batch->count)
			Py_DecRef(batch->owners[--batch->count]);
		if (failed) {
			Py_DecRef(type);
			Py_DecRef(value);
			Py_DecRef(traceback);
			return -1;
		}
		PyErr_Restore(type, value, traceback);
		if (type || PyErr_CheckSignals())
			return -1;
	} while (more);
	return 0;
}

PyObject *object_run(struct object *self, PyObject *args)
{
	PyObject *items, *iterator, *list;
	struct batch *batch;
	int op, failed;

	if (!PyArg_ParseTuple(args, "COO", &op, &items, &list))
		return NULL;
	if (!self->handle)
		return raise_closed();
	if (PyUnicode_Check(items) || PyBytes_Check(items))
		return PyErr_Format(PyExc_TypeError, "this takes an iterable of items, not one item");
	batch = PyMem_Malloc(sizeof(*batch));
	if (!batch)
		return PyErr_NoMemory();
	iterator = PyObject_GetIter(items);
	failed = !iterator || run_all(self, op, batch, iterator, list);
	Py_DecRef(iterator);
	PyMem_Free(batch);
	return failed ? NULL : Py_NewRef(Py_None);
}
