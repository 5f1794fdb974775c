/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KBLOOM_PYTHON_ITEMS_H
#define KBLOOM_PYTHON_ITEMS_H

#include "handle.h"

int object_contains(struct object *self, PyObject *item);
PyObject *object_add(struct object *self, PyObject *item);
PyObject *object_claim(struct object *self, PyObject *item);
PyObject *object_discard(struct object *self, PyObject *item);
PyObject *object_run(struct object *self, PyObject *args);

#endif
