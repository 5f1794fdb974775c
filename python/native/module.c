// SPDX-License-Identifier: GPL-2.0
/* kbloom._native: opening a filter, what is done to it as a whole, and the tables for Python. */
#include "arrays.h"
#include "items.h"

static PyObject *none_unless(int failed)
{
	return failed ? NULL : Py_NewRef(Py_None);
}

static PyObject *object_new(struct object *self, PyObject *arg)
{
	const char *words;

	if (!PyArg_Parse(arg, "s", &words))
		return NULL;
	return none_unless(handle_attach(self, without_gil(kbloom_new(words)), false, false));
}

/* @args are the sizing words, and perhaps a directory. */
static PyObject *object_gather(struct object *self, PyObject *args)
{
	const char *words, *directory = NULL;

	if (!PyArg_ParseTuple(args, "s|y", &words, &directory))
		return NULL;
	return none_unless(handle_attach(self, without_gil(kbloom_gather(words, directory)), false,
					 false));
}

/* The filter that is built takes the place of the list. */
static PyObject *object_build(struct object *self, PyObject *unused)
{
	struct handle *list = handle_get(self);
	struct kbloom *built;

	if (!list)
		return NULL;
	built = without_gil(kbloom_build(list->filter));
	if (handle_put(list, built ? 0 : -errno)) {
		kbloom_close(built);
		return NULL;
	}
	return none_unless(handle_attach(self, built, false, false));
}

static PyObject *object_open(struct object *self, PyObject *arg)
{
	const char *name;

	if (!PyArg_Parse(arg, "y", &name))
		return NULL;
	return none_unless(handle_attach(self, without_gil(kbloom_open(name)), true, false));
}

/* @write is 1 for an exclusive writer, 0 to ask only, and -1 to share the file. */
static PyObject *object_open_file(struct object *self, PyObject *args)
{
	bool exclusive, shared;
	struct kbloom *filter;
	unsigned int flags;
	const char *path;
	int write, wait;

	if (!PyArg_ParseTuple(args, "yip", &path, &write, &wait))
		return NULL;
	exclusive = write > 0;
	shared = write < 0;
	flags = wait ? 0 : KBLOOM_NOWAIT;
	if (exclusive)
		flags |= KBLOOM_WRITE;
	if (shared)
		flags |= KBLOOM_SHARED;
	do {
		filter = without_gil(kbloom_open_file(path, flags));
	} while (!filter && interrupted(-errno));
	if (PyErr_Occurred())
		return NULL;
	if (handle_attach(self, filter, shared, shared))
		return NULL;
	/* An exclusive writer works on a copy in memory. The others map the file. */
	return none_unless(!exclusive && sigbus_init(&self->handle->sigbus));
}

static PyObject *object_ensure_file(struct object *self, PyObject *args)
{
	const char *path, *words;
	int err;

	if (!PyArg_ParseTuple(args, "ys", &path, &words))
		return NULL;
	err = waiting(kbloom_ensure_file(path, words));
	if (err && !PyErr_Occurred())
		raise_error(err);
	return none_unless(err);
}

static int join_writers(struct kbloom *filter, bool wait)
{
	return kbloom_begin_turn(filter, wait ? 0 : KBLOOM_NOWAIT, NULL) ?: kbloom_end_turn(filter);
}

static PyObject *object_join(struct object *self, PyObject *wait)
{
	struct handle *handle = handle_get(self);
	struct kbloom_stats stats;
	int err;

	if (!handle)
		return NULL;
	/* Joining would convert an older file, though the change may yet be refused. */
	err = without_gil(kbloom_stats(handle->filter, &stats));
	if (err || stats.outdated)
		return none_unless(handle_put(handle, err));
	err = waiting(join_writers(handle->filter, wait == Py_True));
	if (!err)
		handle->must_join = false;
	return none_unless(handle_put(handle, err));
}

/* Even a batch with no items needs write permission. */
static PyObject *object_check_writable(struct object *self, PyObject *unused)
{
	struct kbloom_batch none = { .op = KBLOOM_ADD, .separator = '\n', .text = "" };
	struct handle *handle = handle_get_to_change(self);

	if (!handle)
		return NULL;
	return none_unless(handle_put(handle, waiting(kbloom_run(handle->filter, &none))));
}

static PyObject *object_from_bytes(struct object *self, PyObject *snapshot)
{
	Py_ssize_t size;
	char *bytes;

	if (PyBytes_AsStringAndSize(snapshot, &bytes, &size))
		return NULL;
	return none_unless(handle_attach(self, without_gil(kbloom_from_bytes(bytes, size)), false,
					 false));
}

static PyObject *object_to_bytes(struct object *self, PyObject *unused)
{
	struct handle *handle = handle_get(self);
	PyObject *snapshot = NULL;
	size_t size;
	void *bytes;

	if (!handle)
		return NULL;
	bytes = without_gil(kbloom_to_bytes(handle->filter, &size));
	if (!handle_put(handle, bytes ? 0 : -errno))
		snapshot = PyBytes_FromStringAndSize(bytes, size);
	free(bytes);
	return snapshot;
}

static PyObject *object_save(struct object *self, PyObject *args)
{
	struct handle *handle;
	int replace, wait;
	unsigned int flags;
	const char *path;

	if (!PyArg_ParseTuple(args, "ypp", &path, &replace, &wait))
		return NULL;
	flags = (replace ? 0 : KBLOOM_EXCLUSIVE) | (wait ? 0 : KBLOOM_NOWAIT);
	handle = handle_get(self);
	if (!handle)
		return NULL;
	return none_unless(handle_put(handle, waiting(kbloom_save(handle->filter, path, flags))));
}

static PyObject *object_commit(struct object *self, PyObject *unused)
{
	struct handle *handle = handle_get(self);

	return none_unless(!handle ||
			   handle_put(handle, without_gil(kbloom_commit(handle->filter))));
}

static PyObject *object_clear(struct object *self, PyObject *unused)
{
	struct handle *handle = handle_get_to_change(self);

	return none_unless(!handle || handle_put(handle, waiting(kbloom_clear(handle->filter))));
}

static PyObject *object_seal(struct object *self, PyObject *sealed)
{
	struct handle *handle = handle_get_to_change(self);
	bool on = sealed == Py_True;

	return none_unless(!handle || handle_put(handle, waiting(kbloom_seal(handle->filter, on))));
}

/* @args are the other filter, and whether to force. Python supplies this interpreter's @class. */
static PyObject *object_merge(struct object *self, PyTypeObject *class, PyObject *const *args,
			      size_t count, PyObject *keywords)
{
	struct handle *into, *from;
	unsigned int flags;
	int err;

	if (count != 2 || !PyType_IsSubtype(Py_TYPE(args[0]), class)) {
		PyErr_SetString(PyExc_TypeError, "only a filter can be merged into a filter");
		return NULL;
	}
	flags = args[1] == Py_True ? KBLOOM_FORCE : 0;
	into = handle_get_to_change(self);
	if (!into)
		return NULL;
	from = handle_get((struct object *)args[0]);
	if (!from) {
		handle_put(into, 0);
		return NULL;
	}
	err = waiting(kbloom_merge(into->filter, from->filter, flags));
	err = handle_put(into, err);
	return none_unless(handle_put(from, 0) || err);
}

static PyObject *value_of(const struct kbloom_statistic *statistic)
{
	switch (statistic->type) {
	case KBLOOM_WORD:
		return PyUnicode_FromString(statistic->word);
	case KBLOOM_RATE:
		return PyFloat_FromDouble(statistic->rate);
	case KBLOOM_FLAG:
		return PyBool_FromLong(statistic->count);
	default:
		return PyLong_FromUnsignedLongLong(statistic->count);
	}
}

static PyObject *object_stats(struct object *self, PyObject *unused)
{
	struct handle *handle = handle_get(self);
	struct kbloom_statistic statistic;
	struct kbloom_stats stats;
	PyObject *all;

	if (!handle || handle_put(handle, without_gil(kbloom_stats(handle->filter, &stats))))
		return NULL;
	all = PyDict_New();
	for (size_t i = 0; all && kbloom_statistic(&stats, i, &statistic); i++) {
		PyObject *value = value_of(&statistic);

		if (!value || PyDict_SetItemString(all, statistic.name, value)) {
			Py_DecRef(all);
			all = NULL;
		}
		Py_DecRef(value);
	}
	return all;
}

static PyObject *object_closed(struct object *self, void *unused)
{
	return PyBool_FromLong(!self->handle);
}

#define PRIVATE(name, how)	{ "_" #name, (PyCFunction)object_##name, how }
#define PUBLIC(name, how, arguments, doc) \
	{ #name, (PyCFunction)object_##name, how, #name "($self, " arguments "/)\n--\n\n" doc }

static PyObject *object_adopt(PyObject *class, PyObject *unused);

/* object_adopt() takes the entries up to the first that is not METH_O. */
static PyMethodDef methods[] = {
	PUBLIC(add, METH_O, "item, ", "Add an item."),
	PUBLIC(claim, METH_O, "item, ", "Add an item, and return True to the one who was first."),
	PUBLIC(discard, METH_O, "item, ", "Delete an item, if it is there. Needs fingerprints."),
	PRIVATE(adopt, METH_NOARGS | METH_CLASS),
	PRIVATE(new, METH_O),
	PRIVATE(gather, METH_VARARGS),
	PRIVATE(build, METH_NOARGS),
	PRIVATE(open, METH_O),
	PRIVATE(open_file, METH_VARARGS),
	PRIVATE(ensure_file, METH_VARARGS),
	PRIVATE(join, METH_O),
	PRIVATE(from_bytes, METH_O),
	PRIVATE(run, METH_VARARGS),
	PRIVATE(run_numpy, METH_VARARGS),
	PRIVATE(run_arrow, METH_VARARGS),
	PRIVATE(run_pyarrow, METH_VARARGS),
	PRIVATE(run_stream, METH_VARARGS),
	PRIVATE(check_writable, METH_NOARGS),
	PRIVATE(save, METH_VARARGS),
	PRIVATE(merge, METH_METHOD | METH_FASTCALL | METH_KEYWORDS),
	PRIVATE(seal, METH_O),
	PRIVATE(stats, METH_NOARGS),
	PUBLIC(clear, METH_NOARGS, "", "Forget all items, and go back to the first size."),
	PUBLIC(to_bytes, METH_NOARGS, "", "Return a snapshot."),
	PUBLIC(commit, METH_NOARGS, "", "Write a file's changes to disk."),
	PUBLIC(close, METH_NOARGS, "", "Commit and close. If the commit fails, it stays open."),
	PUBLIC(abandon, METH_NOARGS, "", "Close, and drop what write=True has not committed."),
	{ }
};

/*
 * Define add(), claim() and discard() again on the subclass @class. Python takes its short way to
 * a C method only if the object's own class defines it. That saves 8% of add().
 */
static PyObject *object_adopt(PyObject *class, PyObject *unused)
{
	int failed = 0;

	for (PyMethodDef *method = methods; !failed && method->ml_flags == METH_O; method++) {
		PyObject *own = PyDescr_NewMethod((PyTypeObject *)class, method);

		failed = !own || PyObject_SetAttrString(class, method->ml_name, own);
		Py_DecRef(own);
	}
	return none_unless(failed);
}

static PyGetSetDef attributes[] = {
	{ "closed", (getter)object_closed, NULL, "Whether the filter is closed." },
	{ }
};

static PyType_Slot type_slots[] = {
	{ Py_tp_doc, "The part of kbloom.Filter that is written in C." },
	{ Py_tp_dealloc, object_dealloc },
	{ Py_tp_methods, methods },
	{ Py_tp_getset, attributes },
	{ Py_sq_contains, object_contains },
	{ }
};

static PyType_Spec type_spec = {
	.name = "kbloom._native.Handle",
	.basicsize = sizeof(struct object),
	.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.slots = type_slots,
};

/* Runs once in each interpreter that imports the module. */
static int fill_module(PyObject *module)
{
	PyObject *class = PyType_FromSpec(&type_spec);
	int failed = PyModule_AddObjectRef(module, "Handle", class);

	Py_DecRef(class);
	return failed ?: PyModule_AddStringConstant(module, "version", kbloom_version());
}

/* Py_mod_multiple_interpreters and its Py_MOD_PER_INTERPRETER_GIL_SUPPORTED, from Python 3.12. */
#define MULTIPLE_INTERPRETERS	3
#define EACH_WITH_ITS_OWN_GIL	((void *)2)

static PyModuleDef_Slot module_slots[] = {
	{ MULTIPLE_INTERPRETERS, EACH_WITH_ITS_OWN_GIL },
	{ Py_mod_exec, fill_module },
	{ }
};

static PyModuleDef definition = {
	.m_base = PyModuleDef_HEAD_INIT,
	.m_name = "kbloom._native",
	.m_slots = module_slots,
};

/* Python before 3.12 refuses a module that has the slot MULTIPLE_INTERPRETERS. */
static PyModuleDef definition_before_3_12 = {
	.m_base = PyModuleDef_HEAD_INIT,
	.m_name = "kbloom._native",
	.m_slots = module_slots + 1,
};

PyMODINIT_FUNC PyInit__native(void)
{
	long version = PyLong_AsLong(PySys_GetObject("hexversion"));

	if (version < 0)
		return NULL;
	return PyModuleDef_Init(version < 0x030C0000 ? &definition_before_3_12 : &definition);
}
