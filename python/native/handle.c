// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a handle, and the library's errors as exceptions.
 *
 * One thread may close a filter while another is in the middle of a batch. So a
 * call holds the handle, and whoever lets go last commits it and frees it.
 * Functions here that return an int fail with -1 and an exception.
 */
#include "handle.h"

/* Raise the calling thread's last failure, whose negative errno is @err. */
PyObject *raise_error(int err)
{
	/* The sentence may quote a path. */
	PyObject *sentence = PyUnicode_DecodeFSDefault(kbloom_error()), *error;

	if (!sentence)
		return NULL;
	if (err == -EINVAL || err == -ERANGE || err == -EILSEQ || err == -E2BIG)
		error = PyObject_CallFunction(PyExc_ValueError, "N", sentence);
	else
		error = PyObject_CallFunction(PyExc_OSError, "iN", -err, sentence);
	if (error) {
		PyErr_SetObject((PyObject *)Py_TYPE(error), error);
		Py_DecRef(error);
	}
	return NULL;
}

PyObject *raise_closed(void)
{
	PyErr_SetString(PyExc_ValueError, "the filter is closed");
	return NULL;
}

/* Put @filter in the place of any that @self has. NULL stands for the failure in errno. */
int handle_attach(struct object *self, struct kbloom *filter, bool may_wait, bool must_join)
{
	struct handle *old = self->handle, *handle;

	if (!filter) {
		raise_error(-errno);
		return -1;
	}
	handle = PyMem_Malloc(sizeof(*handle));
	if (!handle) {
		kbloom_abandon(filter);
		PyErr_NoMemory();
		return -1;
	}
	*handle = (struct handle){
		.filter = filter, .users = 1, .may_wait = may_wait, .must_join = must_join,
	};
	self->handle = handle;
	return old ? handle_put(old, 0) : 0;
}

struct handle *handle_get(struct object *self)
{
	if (!self->handle) {
		raise_closed();
		return NULL;
	}
	sigbus_check(&self->handle->sigbus);
	self->handle->users++;
	return self->handle;
}

struct handle *handle_get_to_change(struct object *self)
{
	if (self->handle && self->handle->must_join) {
		PyObject *result = PyObject_CallMethod(&self->base, "_begin_writing", NULL);

		if (!result)
			return NULL;
		Py_DecRef(result);
	}
	return handle_get(self);
}

/* Let go of @handle, after a call of the library that returned @err. */
int handle_put(struct handle *handle, int err)
{
	/* A signal's handler may have raised something already. */
	if (err < 0 && !(err == -EINTR && PyErr_Occurred()))
		raise_error(err);
	if (!--handle->users) {
		int lost = 0;

		sigbus_check(&handle->sigbus);
		if (!handle->abandoned)
			lost = without_gil(kbloom_commit(handle->filter));
		/* Of two failures, lost changes are the one to hear of. */
		if (lost) {
			PyErr_Clear();
			raise_error(lost);
			err = lost;
		}
		lost = without_gil(kbloom_abandon(handle->filter));
		if (lost && handle->abandoned && err >= 0) {
			raise_error(lost);
			err = lost;
		}
		Py_DecRef(handle->sigbus.module);
		PyMem_Free(handle);
	}
	return err < 0 ? -1 : 0;
}

/* Another thread is closing @handle. Its changes must be on disk before this one succeeds. */
static PyObject *close_too(struct handle *handle)
{
	int err;

	handle->users++;
	err = without_gil(kbloom_commit(handle->filter));
	return handle_put(handle, err) ? NULL : Py_NewRef(Py_None);
}

PyObject *object_close(struct object *self, PyObject *unused)
{
	struct handle *handle = self->handle;
	int err;

	if (!handle)
		return self->closing ? close_too(self->closing) : Py_NewRef(Py_None);
	self->handle = NULL;
	self->closing = handle;
	sigbus_check(&handle->sigbus);
	err = without_gil(kbloom_commit(handle->filter));
	self->closing = NULL;
	if (err) {
		/* It stays open, so that the changes can still be saved. */
		self->handle = handle;
		return raise_error(err);
	}
	return handle_put(handle, 0) ? NULL : Py_NewRef(Py_None);
}

PyObject *object_abandon(struct object *self, PyObject *unused)
{
	struct handle *handle = self->handle;

	if (handle) {
		self->handle = NULL;
		handle->abandoned = true;
		if (handle_put(handle, 0))
			return NULL;
	}
	return Py_NewRef(Py_None);
}

void object_dealloc(struct object *self)
{
	PyTypeObject *class = Py_TYPE(&self->base);
	freefunc free_object = PyType_GetSlot(class, Py_tp_free);
	PyObject *type, *value, *traceback;

	PyErr_Fetch(&type, &value, &traceback);
	if (self->handle && handle_put(self->handle, 0))
		PyErr_WriteUnraisable((PyObject *)class);
	PyErr_Restore(type, value, traceback);
	free_object(self);
	Py_DecRef((PyObject *)class);
}
