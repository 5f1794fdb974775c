/* SPDX-License-Identifier: GPL-2.0 */
/* The methods that run an operation on a column of NumPy's or Arrow's. */
#ifndef KBLOOM_PYTHON_ARRAYS_H
#define KBLOOM_PYTHON_ARRAYS_H

#include "handle.h"

PyObject *object_run_numpy(struct object *self, PyObject *args);
PyObject *object_run_arrow(struct object *self, PyObject *args);
PyObject *object_run_pyarrow(struct object *self, PyObject *args);
PyObject *object_run_stream(struct object *self, PyObject *args);

#endif
