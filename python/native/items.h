/* SPDX-License-Identifier: GPL-2.0 */
/* The methods that take Python objects as items: one at a time, or from an iterator. */
#ifndef KBLOOM_PYTHON_ITEMS_H
#define KBLOOM_PYTHON_ITEMS_H

#include "handle.h"

int object_contains(struct object *self, PyObject *item);
PyObject *object_add(struct object *self, PyObject *item);
PyObject *object_claim(struct object *self, PyObject *item);
PyObject *object_discard(struct object *self, PyObject *item);
PyObject *object_run(struct object *self, PyObject *args);

#endif
