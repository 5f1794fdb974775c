/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the library's handler of SIGBUS installed.
 *
 * A mapped file that is cut short raises SIGBUS, of which the library's handler makes an error.
 * faulthandler.enable() and disable() displace that handler, and tell nobody. The library would
 * notice within 10 ms, but asking faulthandler costs next to nothing, and leaves no gap.
 */
#ifndef KBLOOM_PYTHON_SIGBUS_H
#define KBLOOM_PYTHON_SIGBUS_H

#include "api.h"

#include <kbloom.h>

/**
 * struct sigbus - what a handle knows of faulthandler
 * @module: that module, or NULL if the handle maps no file
 * @is_enabled: its function of that name
 * @was_enabled: the last answer, or NULL; only ever compared
 */
struct sigbus {
	PyObject *module;
	PyCFunction is_enabled;
	const PyObject *was_enabled;
};

/* Fails with -1 and an exception. The caller has to drop the reference in @sigbus->module. */
static inline int sigbus_init(struct sigbus *sigbus)
{
	PyObject *module = PyImport_ImportModule("faulthandler");
	PyObject *function;

	/* An interpreter with a GIL of its own has none, and relies on the library's own checks. */
	if (!module && PyErr_ExceptionMatches(PyExc_ImportError)) {
		PyErr_Clear();
		return 0;
	}
	function = module ? PyObject_GetAttrString(module, "is_enabled") : NULL;
	Py_DecRef(module);
	if (!function)
		return -1;
	/* A program's tests may have replaced is_enabled() by a mock, which has no C function. */
	if (PyCFunction_Check(function) && PyCFunction_GetFlags(function) == METH_NOARGS) {
		sigbus->module = Py_NewRef(PyCFunction_GetSelf(function));
		sigbus->is_enabled = PyCFunction_GetFunction(function);
	}
	Py_DecRef(function);
	return 0;
}

/* Call this before each use of the handle. It installs the handler again if it may have gone. */
static inline void sigbus_check(struct sigbus *sigbus)
{
	PyObject *enabled;

	if (!sigbus->module)
		return;
	enabled = sigbus->is_enabled(sigbus->module, NULL);
	if (enabled != sigbus->was_enabled)
		kbloom_catch_faults();
	sigbus->was_enabled = enabled;
	Py_DecRef(enabled);
}

#endif
