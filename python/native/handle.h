/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KBLOOM_PYTHON_HANDLE_H
#define KBLOOM_PYTHON_HANDLE_H

/* No PY_SSIZE_T_CLEAN: newer headers ignore it, so a format with '#' must fail on any build. */
#include <Python.h>
#include <kbloom.h>

/*
 * One wheel runs on every Python, but these macros count references as the Python
 * of the headers does: in some, Py_RETURN_NONE takes none. So the interpreter does
 * the counting, in the functions Py_NewRef() and Py_DecRef(). The last takes NULL too.
 */
#undef Py_NewRef
#undef Py_XNewRef
#undef Py_INCREF
#undef Py_XINCREF
#undef Py_DECREF
#undef Py_XDECREF
#undef Py_CLEAR
#undef Py_REFCNT
#undef Py_SET_REFCNT
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED
#undef Py_RETURN_RICHCOMPARE
#pragma GCC poison Py_INCREF Py_XINCREF Py_DECREF Py_XDECREF Py_CLEAR Py_REFCNT Py_SET_REFCNT
#pragma GCC poison Py_RETURN_NONE Py_RETURN_TRUE Py_RETURN_FALSE Py_RETURN_NOTIMPLEMENTED
#pragma GCC poison Py_RETURN_RICHCOMPARE

#include "sigbus.h"

/**
 * struct handle - a handle of the library, which outlives close() while a call still uses it
 * @filter: the library's
 * @users: the object, until it is closed, and each call that has let go of the GIL.
 *	The GIL guards this count.
 * @may_wait: other processes have the filter too
 * @provisional: a file whose writers it has yet to join, at its first change
 * @abandoned: the last user is not to commit
 * @sigbus: for a file that is mapped
 */
struct handle {
	struct kbloom *filter;
	unsigned int users;
	bool may_wait;
	bool provisional;
	bool abandoned;
	struct sigbus sigbus;
};

/**
 * struct object - the Python object
 * @base: Python's part
 * @handle: NULL when it is closed
 * @closing: the handle while close() commits it, which may yet fail; or NULL
 *
 * Python code is reached through the object's methods and never through a static variable,
 * as each interpreter has its own objects.
 */
struct object {
	PyObject base;
	struct handle *handle;
	struct handle *closing;
};

/* The value of @call, which other threads run beside. */
#define without_gil(call) ({					\
	PyThreadState *state_ = PyEval_SaveThread();		\
	__auto_type result_ = (call);				\
								\
	PyEval_RestoreThread(state_);				\
	result_;						\
})

/* Whether to try again after @err: a signal came, and its handler raised nothing. */
static inline bool interrupted(int err)
{
	return err == -EINTR && !PyErr_CheckSignals();
}

/* The same as without_gil(), for a call that may wait for another process. */
#define waiting(call) ({			\
	int err_;				\
						\
	do {					\
		err_ = without_gil(call);	\
	} while (interrupted(err_));		\
	err_;					\
})

PyObject *raise_error(int err);
PyObject *raise_closed(void);

int handle_attach(struct object *self, struct kbloom *filter, bool may_wait, bool provisional);
struct handle *handle_get(struct object *self);
struct handle *handle_get_to_change(struct object *self);
int handle_put(struct handle *handle, int err);

PyObject *object_close(struct object *self, PyObject *unused);
PyObject *object_abandon(struct object *self, PyObject *unused);
void object_dealloc(struct object *self);

#endif
