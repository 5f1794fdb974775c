/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KBLOOM_PYTHON_HANDLE_H
#define KBLOOM_PYTHON_HANDLE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <kbloom.h>

/**
 * struct handle - a handle of the library, which outlives close() while a call still uses it
 * @filter: the library's
 * @users: the object, until it is closed, and each call that has let go of the GIL.
 *	The GIL guards this count.
 * @live: the filter is in the kernel, so each change is a system call
 * @provisional: a file that was opened to ask, and is opened again at its first change
 * @abandoned: the last user is not to commit
 */
struct handle {
	struct kbloom *filter;
	unsigned int users;
	bool live;
	bool provisional;
	bool abandoned;
};

/* The Python object. @handle is NULL when it is closed. */
struct object {
	PyObject base;
	struct handle *handle;
};

/* The value of @call, which other threads run beside. */
#define without_gil(call) ({					\
	PyThreadState *state_ = PyEval_SaveThread();		\
	__auto_type result_ = (call);				\
								\
	PyEval_RestoreThread(state_);				\
	result_;						\
})

PyObject *raise_error(int err);
PyObject *raise_closed(void);

int handle_attach(struct object *self, struct kbloom *filter, bool live, bool provisional);
struct handle *handle_get(struct object *self);
struct handle *handle_get_to_change(struct object *self);
int handle_put(struct handle *handle, int err);

PyObject *object_close(struct object *self, PyObject *unused);
PyObject *object_abandon(struct object *self, PyObject *unused);
void object_dealloc(struct object *self);

#endif
