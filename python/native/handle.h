/* SPDX-License-Identifier: GPL-2.0 */
/* The Python object, the library's handle inside it, and calling the library without the GIL. */
#ifndef KBLOOM_PYTHON_HANDLE_H
#define KBLOOM_PYTHON_HANDLE_H

#include "api.h"

#include <kbloom.h>

#include "sigbus.h"

/**
 * struct handle - a handle of the library, which outlives close() while a call still uses it
 * @filter: the library's
 * @users: the object, until it is closed, and each call that has let go of the GIL.
 *	The GIL guards this count.
 * @may_wait: other processes have the filter too
 * @must_join: it is a shared file, whose writers it has to join before its first change
 * @abandoned: the last user is not to commit
 * @sigbus: for a file that is mapped
 */
struct handle {
	struct kbloom *filter;
	unsigned int users;
	bool may_wait;
	bool must_join;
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

/* The value of @call, during which other threads may run. */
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

int handle_attach(struct object *self, struct kbloom *filter, bool may_wait, bool must_join);
struct handle *handle_get(struct object *self);
struct handle *handle_get_to_change(struct object *self);
int handle_put(struct handle *handle, int err);

PyObject *object_close(struct object *self, PyObject *unused);
PyObject *object_abandon(struct object *self, PyObject *unused);
void object_dealloc(struct object *self);

#endif
