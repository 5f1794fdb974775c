/* SPDX-License-Identifier: GPL-2.0 */
/* Python's C API, as one wheel for every Python may use it. Include this, and never Python.h. */
#ifndef KBLOOM_PYTHON_API_H
#define KBLOOM_PYTHON_API_H

/* No PY_SSIZE_T_CLEAN: newer headers ignore it, so a format with '#' must fail on any build. */
#include <Python.h>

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

#endif
