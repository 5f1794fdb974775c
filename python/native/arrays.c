// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the columns in NumPy's arrays, and in Arrow's arrays and streams.
 * Functions here that return an int fail with -1 and an exception.
 */
#include "arrays.h"
#include "job.h"

#include <stdio.h>

/* @kind is NumPy's letter for a type. */
static enum layout layout_of(int kind)
{
	switch (kind) {
	case 'i':
		return SIGNED;
	case 'u':
		return UNSIGNED;
	case 'S':
		return PADDED;
	default:
		return FIXED;
	}
}

/* @array is a tuple that _columns.py has made. Its caller keeps the memory alive. */
static int read_numpy(struct job *job, PyObject *array)
{
	struct column column = { };
	unsigned long long address;
	Py_ssize_t rows, stride, width;
	PyObject *validity;
	int kind, swapped;

	if (!PyArg_ParseTuple(array, "KnnCnpO", &address, &rows, &stride, &kind, &width, &swapped,
			      &validity))
		return -1;
	column.layout = layout_of(kind);
	column.rows = rows;
	column.values = (const char *)(uintptr_t)address;
	column.width = width;
	column.stride = stride;
	column.swapped = swapped;
	if (validity != Py_None)
		column.validity = (const uint8_t *)PyBytes_AsString(validity);
	return PyErr_Occurred() ? -1 : job_run_column(job, &column);
}

PyObject *object_run_numpy(struct object *self, PyObject *args)
{
	return job_do(self, args, read_numpy);
}

/* Arrow's C data interface fixes these three structures, so that nobody needs its headers. */
struct arrow_schema {
	const char *format, *name, *metadata;
	int64_t flags, n_children;
	struct arrow_schema **children, *dictionary;
	void (*release)(struct arrow_schema *schema);
	void *private_data;
};

struct arrow_array {
	int64_t length, null_count, offset, n_buffers, n_children;
	const void **buffers;
	struct arrow_array **children, *dictionary;
	void (*release)(struct arrow_array *array);
	void *private_data;
};

struct arrow_stream {
	int (*get_schema)(struct arrow_stream *stream, struct arrow_schema *schema);
	int (*get_next)(struct arrow_stream *stream, struct arrow_array *array);
	const char *(*get_last_error)(struct arrow_stream *stream);
	void (*release)(struct arrow_stream *stream);
	void *private_data;
};

/* A column of Arrow's. For the layout OFFSETS, its @buffers and @sizes point to the other two. */
struct arrow_chunk {
	struct column column;
	const void *data;
	int64_t data_size;
};

static const struct {
	const char *format;
	enum layout layout;
	size_t width;
} formats[] = {
	{ "c", SIGNED, 1 }, { "s", SIGNED, 2 }, { "i", SIGNED, 4 }, { "l", SIGNED, 8 },
	{ "C", UNSIGNED, 1 }, { "S", UNSIGNED, 2 }, { "I", UNSIGNED, 4 }, { "L", UNSIGNED, 8 },
	{ "u", OFFSETS, 4 }, { "U", OFFSETS, 8 }, { "z", OFFSETS, 4 }, { "Z", OFFSETS, 8 },
	{ "vu", VIEWS, 16 }, { "vz", VIEWS, 16 }, { "n", NULLS, 0 },
};

static int read_format(struct job *job, const char *format, struct column *column)
{
	*column = (struct column){ .layout = FIXED };
	if (sscanf(format, "w:%zu", &column->width) == 1)
		return 0;
	for (size_t i = 0; i < Py_ARRAY_LENGTH(formats); i++) {
		if (!strcmp(format, formats[i].format)) {
			column->layout = formats[i].layout;
			column->width = formats[i].width;
			return 0;
		}
	}
	Py_DecRef(PyObject_CallMethod(&job->self->base, "_refuse_arrow", "s", format));
	return -1;
}

static const char *next_length(const char *metadata, int32_t *length)
{
	memcpy(length, metadata, sizeof(*length));
	return metadata + sizeof(*length);
}

/*
 * The name of @schema's extension type, whose data is NULL if it has none.
 * Metadata is a count of pairs, and then each key and each value after its length.
 */
static struct kbloom_item extension_of(const struct arrow_schema *schema)
{
	static const char wanted[] = "ARROW:extension:name";
	const char *next = schema->metadata;
	int32_t pairs = 0;

	if (next)
		next = next_length(next, &pairs);
	for (; pairs > 0; pairs--) {
		int32_t key_size, value_size;
		const char *key = next_length(next, &key_size);
		const char *value = next_length(key + key_size, &value_size);

		if ((size_t)key_size == strlen(wanted) && !memcmp(key, wanted, key_size))
			return (struct kbloom_item){ value, value_size };
		next = value + value_size;
	}
	return (struct kbloom_item){ };
}

static bool holds_text(const struct arrow_schema *schema)
{
	const char *format = schema->dictionary ? schema->dictionary->format : schema->format;

	return !strcmp(format, "u") || !strcmp(format, "U") || !strcmp(format, "vu");
}

/* An extension's integers or bytes are a code for its values, and would be other items. */
static int check_extension(struct job *job, const struct arrow_schema *schema)
{
	struct kbloom_item name = extension_of(schema);

	if (!name.data || holds_text(schema))
		return 0;
	Py_DecRef(PyObject_CallMethod(&job->self->base, "_refuse_extension", "N",
				      PyUnicode_DecodeUTF8(name.data, name.size, "replace")));
	return -1;
}

/* The second of @chunks is for a dictionary. */
static int read_schema(struct job *job, const struct arrow_schema *schema,
		       struct arrow_chunk chunks[2])
{
	const struct arrow_schema *items = schema->dictionary;

	if (check_extension(job, schema) || read_format(job, schema->format, &chunks[0].column))
		return -1;
	if (!items)
		return 0;
	if (check_extension(job, items))
		return -1;
	chunks[0].column.dictionary = &chunks[1].column;
	return read_format(job, items->dictionary ? "a dictionary of dictionaries" : items->format,
			   &chunks[1].column);
}

/* Arrow may give NULL for a buffer that holds no bytes. */
static const char *buffer_of(const struct arrow_array *array, int index)
{
	return array->buffers[index] ? array->buffers[index] : "";
}

/* Have @chunk, whose layout is known, describe the rows of @array. */
static void point_at(struct arrow_chunk *chunk, const struct arrow_array *array)
{
	struct column *column = &chunk->column;

	column->rows = array->length;
	if (!column->rows || column->layout == NULLS)
		return;
	column->validity = array->null_count ? array->buffers[0] : NULL;
	column->first_bit = array->offset;
	column->values = buffer_of(array, 1) + array->offset * column->width;
	column->stride = column->width;
	if (column->layout == OFFSETS) {
		chunk->data = buffer_of(array, 2);
		chunk->data_size = column_integer(column, column->rows);
		column->buffers = &chunk->data;
		column->sizes = &chunk->data_size;
	} else if (column->layout == VIEWS) {
		column->buffers = array->buffers + 2;
		column->buffer_count = array->n_buffers - 3;
		column->sizes = array->buffers[array->n_buffers - 1];
	}
}

static int run_array(struct job *job, struct arrow_chunk chunks[2], const struct arrow_array *array)
{
	point_at(&chunks[0], array);
	if (chunks[0].column.dictionary)
		point_at(&chunks[1], array->dictionary);
	return job_run_column(job, &chunks[0].column);
}

static int raise_used(void)
{
	PyErr_SetString(PyExc_ValueError, "the column's Arrow capsule has been used already");
	return -1;
}

/* A capsule releases what it holds when it is freed, so neither this nor read_stream() does. */
static int read_arrow(struct job *job, PyObject *capsules)
{
	PyObject *first, *second;
	struct arrow_schema *schema;
	struct arrow_array *array;
	struct arrow_chunk chunks[2];

	if (!PyArg_ParseTuple(capsules, "OO", &first, &second))
		return -1;
	schema = PyCapsule_GetPointer(first, "arrow_schema");
	array = schema ? PyCapsule_GetPointer(second, "arrow_array") : NULL;
	if (!array)
		return -1;
	if (!schema->release || !array->release)
		return raise_used();
	return read_schema(job, schema, chunks) ?: run_array(job, chunks, array);
}

PyObject *object_run_arrow(struct object *self, PyObject *args)
{
	return job_do(self, args, read_arrow);
}

static int read_pyarrow_array(struct job *job, PyObject *source)
{
	struct arrow_schema schema;
	struct arrow_array array;
	struct arrow_chunk chunks[2];
	PyObject *result;
	int failed;

	result = PyObject_CallMethod(source, "_export_to_c", "NN", PyLong_FromVoidPtr(&array),
				     PyLong_FromVoidPtr(&schema));
	if (!result)
		return -1;
	Py_DecRef(result);
	failed = read_schema(job, &schema, chunks) ?: run_array(job, chunks, &array);
	array.release(&array);
	schema.release(&schema);
	return failed;
}

/* @arrays is a list, from a pyarrow that is too old to put them in capsules. */
static int read_pyarrow(struct job *job, PyObject *arrays)
{
	Py_ssize_t count = PyList_Size(arrays);

	for (Py_ssize_t i = 0; i < count; i++)
		if (read_pyarrow_array(job, PyList_GetItem(arrays, i)))
			return -1;
	return count < 0 ? -1 : 0;
}

PyObject *object_run_pyarrow(struct object *self, PyObject *args)
{
	return job_do(self, args, read_pyarrow);
}

/* @err is what a call of @stream has returned. */
static int check_stream(struct arrow_stream *stream, int err)
{
	const char *why;

	if (!err)
		return 0;
	why = stream->get_last_error(stream);
	PyErr_Format(PyExc_OSError, "cannot read the column: %s", why ? why : strerror(err));
	return -1;
}

static int read_stream(struct job *job, PyObject *capsule)
{
	struct arrow_stream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
	struct arrow_schema schema;
	struct arrow_array array;
	struct arrow_chunk chunks[2];
	int failed;

	if (!stream)
		return -1;
	if (!stream->release)
		return raise_used();
	/* A producer may wait for threads of its own that need the GIL. */
	if (check_stream(stream, without_gil(stream->get_schema(stream, &schema))))
		return -1;
	failed = read_schema(job, &schema, chunks);
	schema.release(&schema);
	while (!failed) {
		failed = check_stream(stream, without_gil(stream->get_next(stream, &array)));
		if (failed || !array.release)
			break;
		failed = run_array(job, chunks, &array);
		array.release(&array);
	}
	return failed;
}

PyObject *object_run_stream(struct object *self, PyObject *args)
{
	return job_do(self, args, read_stream);
}
