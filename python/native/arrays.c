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
static int describe_numpy(PyObject *array, struct column *column)
{
	unsigned long long address;
	Py_ssize_t rows, stride, width;
	PyObject *validity;
	int kind, swapped;

	if (!PyArg_ParseTuple(array, "KnnCnpO", &address, &rows, &stride, &kind, &width, &swapped,
			      &validity))
		return -1;
	*column = (struct column){
		.layout = layout_of(kind),
		.rows = rows,
		.values = (const char *)(uintptr_t)address,
		.width = width,
		.stride = stride,
		.swapped = swapped,
	};
	if (validity != Py_None)
		column->validity = (const uint8_t *)PyBytes_AsString(validity);
	return PyErr_Occurred() ? -1 : 0;
}

/* @arrays is a list of such tuples, one for each field of the key. */
static int read_numpy(struct job *job, PyObject *arrays)
{
	Py_ssize_t count = PyList_Size(arrays);
	struct column *fields;
	int failed = 0;

	if (count < 0 || job_check_width(count))
		return -1;
	fields = PyMem_Calloc(count, sizeof(*fields));
	if (!fields) {
		PyErr_NoMemory();
		return -1;
	}
	for (Py_ssize_t i = 0; i < count && !failed; i++) {
		failed = describe_numpy(PyList_GetItem(arrays, i), &fields[i]);
		if (i)
			fields[i - 1].next_field = &fields[i];
	}
	if (!failed) {
		struct column keys = { FIELDS, fields->rows, .width = count, .fields = fields };

		failed = job_run_column(job, count > 1 ? &keys : fields);
	}
	PyMem_Free(fields);
	return failed;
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

/* What reads the arrays of one schema. */
struct arrow_reader {
	struct arrow_chunk values;
	struct arrow_chunk dictionary;
	struct arrow_reader *fields;	/* of a struct, for PyMem_Free(); otherwise NULL */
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

static bool holds_uuids(const struct arrow_schema *schema)
{
	static const char wanted[] = "arrow.uuid";
	struct kbloom_item name = extension_of(schema);

	return name.size == strlen(wanted) && !memcmp(name.data, wanted, name.size) &&
	       !strcmp(schema->format, "w:16");
}

/* Any other extension's integers or bytes are a code for its values, and would be other items. */
static int check_extension(struct job *job, const struct arrow_schema *schema)
{
	struct kbloom_item name = extension_of(schema);

	if (!name.data || holds_text(schema) || holds_uuids(schema))
		return 0;
	Py_DecRef(PyObject_CallMethod(&job->self->base, "_refuse_extension", "N",
				      PyUnicode_DecodeUTF8(name.data, name.size, "replace")));
	return -1;
}

static int read_type(struct job *job, const struct arrow_schema *schema, struct column *column)
{
	if (check_extension(job, schema) || read_format(job, schema->format, column))
		return -1;
	if (holds_uuids(schema))
		column->layout = UUIDS;
	return 0;
}

/* For a column that is no struct. */
static int read_field(struct job *job, const struct arrow_schema *schema,
		      struct arrow_reader *reader)
{
	const struct arrow_schema *items = schema->dictionary;

	if (read_type(job, schema, &reader->values.column))
		return -1;
	if (!items)
		return 0;
	reader->values.column.dictionary = &reader->dictionary.column;
	if (items->dictionary)
		return read_format(job, "a dictionary of dictionaries", &reader->dictionary.column);
	return read_type(job, items, &reader->dictionary.column);
}

/* Even after a failure, the caller frees @reader->fields. A frame comes as a struct. */
static int read_schema(struct job *job, const struct arrow_schema *schema,
		       struct arrow_reader *reader)
{
	struct column *keys = &reader->values.column;
	const struct column **link = &keys->fields;

	reader->fields = NULL;
	if (strcmp(schema->format, "+s"))
		return read_field(job, schema, reader);
	if (check_extension(job, schema) || job_check_width(schema->n_children))
		return -1;
	reader->fields = PyMem_Calloc(schema->n_children, sizeof(*reader->fields));
	if (!reader->fields) {
		PyErr_NoMemory();
		return -1;
	}
	*keys = (struct column){ FIELDS, .width = schema->n_children };
	for (size_t i = 0; i < keys->width; i++) {
		struct column *field = &reader->fields[i].values.column;

		if (read_field(job, schema->children[i], &reader->fields[i]))
			return -1;
		*link = field;
		link = &field->next_field;
	}
	return 0;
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
	if (column->layout == FIELDS)
		return;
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

static void point_reader_at(struct arrow_reader *reader, const struct arrow_array *array)
{
	point_at(&reader->values, array);
	if (reader->values.column.dictionary)
		point_at(&reader->dictionary, array->dictionary);
	for (size_t i = 0; reader->fields && i < reader->values.column.width; i++)
		point_reader_at(&reader->fields[i], array->children[i]);
}

static int run_array(struct job *job, struct arrow_reader *reader, const struct arrow_array *array)
{
	point_reader_at(reader, array);
	return job_run_column(job, &reader->values.column);
}

static int run_lone_array(struct job *job, const struct arrow_schema *schema,
			  const struct arrow_array *array)
{
	struct arrow_reader reader;
	int failed = read_schema(job, schema, &reader) ?: run_array(job, &reader, array);

	PyMem_Free(reader.fields);
	return failed;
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

	if (!PyArg_ParseTuple(capsules, "OO", &first, &second))
		return -1;
	schema = PyCapsule_GetPointer(first, "arrow_schema");
	array = schema ? PyCapsule_GetPointer(second, "arrow_array") : NULL;
	if (!array)
		return -1;
	if (!schema->release || !array->release)
		return raise_used();
	return run_lone_array(job, schema, array);
}

PyObject *object_run_arrow(struct object *self, PyObject *args)
{
	return job_do(self, args, read_arrow);
}

static int read_pyarrow_array(struct job *job, PyObject *source)
{
	struct arrow_schema schema;
	struct arrow_array array;
	PyObject *result;
	int failed;

	result = PyObject_CallMethod(source, "_export_to_c", "NN", PyLong_FromVoidPtr(&array),
				     PyLong_FromVoidPtr(&schema));
	if (!result)
		return -1;
	Py_DecRef(result);
	failed = run_lone_array(job, &schema, &array);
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
	struct arrow_reader reader;
	int failed;

	if (!stream)
		return -1;
	if (!stream->release)
		return raise_used();
	/* A producer may wait for threads of its own that need the GIL. */
	if (check_stream(stream, without_gil(stream->get_schema(stream, &schema))))
		return -1;
	failed = read_schema(job, &schema, &reader);
	schema.release(&schema);
	while (!failed) {
		failed = check_stream(stream, without_gil(stream->get_next(stream, &array)));
		if (failed || !array.release)
			break;
		failed = run_array(job, &reader, &array);
		array.release(&array);
	}
	PyMem_Free(reader.fields);
	return failed;
}

PyObject *object_run_stream(struct object *self, PyObject *args)
{
	return job_do(self, args, read_stream);
}
