// SPDX-License-Identifier: GPL-2.0
/* add, check and claim: input goes to the batch ioctl a buffer at a time, as it came. */
#include <fcntl.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bloomctl.h"

#define READ_SIZE	(2UL << 20)
/* Less, since a read's claims are lost if the output fails. */
#define CLAIM_SIZE	(512UL << 10)
/* The longest unfinished line, then a read, then a separator for a last line that has none. */
#define BUFFER_SIZE	(BLOOM_MAX_ITEM + 1 + READ_SIZE + 1)
#define STRIDE		128
#define MAX_CLAIM_P	1e-4

struct job {
	const struct options *options;
	int device;
	struct bloom_batch_args batch;	/* its op, flags and separator */
	const char *unit;		/* what an item is called in a message */
	bool prints;
	u64 lines;			/* before this buffer */
	u64 selected;

	/* What claims are expected to have dropped, as of the last look at the rate. */
	double loss, loss_told, rate;
	u64 selected_then;
};

static char input[BUFFER_SIZE + STRIDE], output[BUFFER_SIZE];
static u64 answers[BUFFER_SIZE / 64 + 1];

/* With a fixed length and a narrow sum, the compiler makes vector code of this. */
static u8 count_in_stride(const char *text, char byte)
{
	u8 count = 0;
	size_t i;

	for (i = 0; i < STRIDE; i++)
		count += text[i] == byte;
	return count;
}

static u64 count_bytes(const char *text, size_t size, char byte)
{
	u64 count = 0;

	for (; size >= STRIDE; size -= STRIDE, text += STRIDE)
		count += count_in_stride(text, byte);
	while (size--)
		count += *text++ == byte;
	return count;
}

/* The text after the next @count separators. It is read up to a stride further. */
static const char *skip_lines(const char *text, u64 count, char separator)
{
	u8 some;

	for (; count > 4 && (some = count_in_stride(text, separator)) < count; text += STRIDE)
		count -= some;
	while (count--)
		text = rawmemchr(text, separator) + 1;
	return text;
}

/* Make the answers say which of @count items are selected. Returns how many are. */
static u64 select_items(const struct job *job, u64 count)
{
	u64 flip = job->batch.op == BLOOM_CLAIM || job->options->invert ? U64_MAX : 0;
	u64 i, selected = 0;

	for (i = 0; i * 64 < count; i++) {
		answers[i] = le64toh(answers[i]) ^ flip;
		if (count - i * 64 < 64)
			answers[i] &= (1ULL << count % 64) - 1;
		selected += __builtin_popcountll(answers[i]);
	}
	return selected;
}

static bool is_selected(u64 i)
{
	return answers[i / 64] >> i % 64 & 1;
}

/* How many of @count items, from @first on, are selected or not as that one is. */
static u64 run_from(u64 first, u64 count)
{
	u64 i = first, flip = is_selected(first) ? U64_MAX : 0, others;

	while (i < count && !(others = (answers[i / 64] ^ flip) >> i % 64))
		i += 64 - i % 64;
	return min(i < count ? i + __builtin_ctzll(others) : i, count) - first;
}

static bool is_empty(const char *line, char separator)
{
	return line[separator == '\n' && *line == '\r'] == separator;
}

/* If the text is @plain, each line is an item that is printed as it stands, so runs go whole. */
static void print_selected(const struct job *job, const char *text, u64 count, bool plain)
{
	char separator = job->batch.separator, ending = job->options->zero ? '\0' : '\n';
	const char *next;
	char *out = output;
	u64 i, run;

	for (i = 0; i < count; i += run, text = next) {
		run = plain ? run_from(i, count) : !(job->batch.flags && is_empty(text, separator));
		next = skip_lines(text, run ?: 1, separator);
		if (run && is_selected(i)) {
			out = mempcpy(out, text, next - text);
			out[-1] = ending;
		}
	}
	write_all(STDOUT_FILENO, output, out - output, "standard output");
}

static _Noreturn void refused(const struct job *job, int error)
{
	const char *filter = job->options->filter, *node = node_of(filter);
	char where[64];

	snprintf(where, sizeof(where), "%s %llu", job->unit, job->lines + 1);
	if (error == EMSGSIZE)
		die("%s is longer than the limit of %d bytes; give its digest in its place", where,
		    BLOOM_MAX_ITEM);
	if (error == EROFS)
		die("%s is sealed, so %s and the rest were not done; 'bloomctl unseal' opens it",
		    node, where);
	if (error == ENOSPC)
		die("%s is full, so %s and the rest were not claimed; %s", node, where,
		    statistic(filter, "grow") ?
		    "free some memory, or raise /sys/module/bloom/parameters/max_bytes" :
		    "clear it, or make a filter with a larger n");
	die("%s: %s: %s", node, where, strerror(error));
}

/* Each new item stood a chance of the rate at its time to be taken for an old one. */
static void watch_loss(struct job *job, bool last)
{
	u64 fresh = job->selected - job->selected_then;
	char value[32];
	double rate;

	if (job->batch.op != BLOOM_CLAIM || fresh <= (last ? 0 : job->selected_then / 16) ||
	    !read_statistic(job->options->filter, "fpr", value))
		return;
	rate = strtod(value, NULL);
	/* The rate rises like a high power of the load, so its mean lies near its start. */
	job->loss += fresh * (job->rate + (rate - job->rate) / (job->selected_then ? 2 : 5));
	job->rate = rate;
	job->selected_then = job->selected;
}

/* When the loss reaches one line, for input that never ends, and in all when it does end. */
static void tell_loss(struct job *job, bool last)
{
	if (job->loss < job->loss_told + 1 || (job->loss_told && !last))
		return;
	job->loss_told = job->loss;
	say("about %.0f distinct %s%s probably dropped as seen%s; a lower p drops fewer", job->loss,
	    job->unit, job->loss < 1.5 ? " was" : "s were", last ? "" : " so far");
}

/* Do @size bytes of items, each followed by its separator. */
static void run_buffer(struct job *job, const char *text, size_t size)
{
	while (size) {
		struct bloom_batch_args batch = job->batch;
		u64 selected, lines;

		batch.items = (uintptr_t)text;
		batch.items_size = size;
		batch.answers = (uintptr_t)answers;
		batch.answers_size = size / 8 + 1;
		if (ioctl(job->device, BLOOM_IOC_BATCH, &batch))
			refused(job, errno);
		selected = batch.op == BLOOM_ADD ? 0 : select_items(job, batch.done);
		lines = count_bytes(text, batch.done_size, batch.separator);
		if (job->prints && selected == lines && !job->options->argc)
			write_all(STDOUT_FILENO, text, batch.done_size, "standard output");
		else if (job->prints && selected)
			print_selected(job, text, batch.done,
				       batch.done == lines && !job->options->argc);
		job->selected += selected;
		job->lines += lines;
		text += batch.done_size;
		size -= batch.done_size;
	}
}

static void run_arguments(struct job *job)
{
	char *end = input;
	int i;

	job->unit = "item";
	for (i = 0; i < job->options->argc; i++) {
		const char *item = job->options->argv[i];
		size_t size = strlen(item) + 1;

		if (end + size > input + BUFFER_SIZE) {
			run_buffer(job, input, end - input);
			end = input;
		}
		if (size > BUFFER_SIZE)
			refused(job, EMSGSIZE);
		end = mempcpy(end, item, size);
	}
	run_buffer(job, input, end - input);
}

/* Returns the size of a UTF-8 byte-order mark at the start of the input. */
static size_t check_mark(const struct job *job, size_t size)
{
	if (!job->options->zero && size >= 2 &&
	    (!memcmp(input, "\xff\xfe", 2) || !memcmp(input, "\xfe\xff", 2)))
		die("the input is UTF-16; convert it with 'iconv -f UTF-16 -t UTF-8'");
	return size >= 3 && !memcmp(input, "\xef\xbb\xbf", 3) ? 3 : 0;
}

/* Input that has no line feed might be one item, or many that end in another way. */
static void check_only_line(const struct job *job, size_t size)
{
	if (!job->lines && !job->options->zero && memchr(input, '\r', size - 1))
		die("the input has carriage returns but no line feed; convert it with \"tr '\\r' '\\n'\"");
}

/* Output goes out after every read, so a pause in the input never holds any back. */
static void run_input(struct job *job)
{
	bool watched = !isatty(STDIN_FILENO) && !(job->prints && isatty(STDOUT_FILENO));
	char separator = job->options->zero ? '\0' : '\n';
	size_t held = 0, start, most = job->batch.op == BLOOM_CLAIM ? CLAIM_SIZE : READ_SIZE;
	struct stat status;
	u64 total, done = 0;
	ssize_t got;

	job->unit = job->options->zero ? "item" : "line";
	job->batch.separator = separator;
	job->batch.flags = BLOOM_BATCH_LINES;
	total = !fstat(STDIN_FILENO, &status) && S_ISREG(status.st_mode) ? status.st_size : 0;
	do {
		char *end;

		got = read(STDIN_FILENO, input + held, min(BUFFER_SIZE - 1 - held, most));
		if (got < 0)
			die("cannot read standard input: %m");
		if (!got && held) {
			check_only_line(job, held);
			input[held] = separator;
		}
		end = got ? memrchr(input + held, separator, got) : held ? input + held++ : NULL;
		held += got;
		start = job->lines ? 0 : check_mark(job, held);
		if (end++) {
			run_buffer(job, input + start, end - input - start);
			held -= end - input;
			memmove(input, end, held);
		} else if (held - start > BLOOM_MAX_ITEM + 1) {
			check_only_line(job, held);
			refused(job, EMSGSIZE);
		}
		watch_loss(job, false);
		tell_loss(job, !got);
		done += got;
		if (watched)
			progress("read", done, total);
	} while (got && !(job->batch.op == BLOOM_ASK && job->options->quiet && job->selected));
}

static int run_items(const struct options *options, char op)
{
	struct job job = {
		.options = options,
		.device = open_filter(options->filter, op == BLOOM_ASK ? O_RDONLY : O_WRONLY),
		.batch.op = op,
		.prints = op != BLOOM_ADD && !options->quiet && !options->count,
	};
	char value[32];

	if (op == BLOOM_CLAIM && read_statistic(options->filter, "fpr", value))
		job.rate = strtod(value, NULL);
	if (options->argc)
		run_arguments(&job);
	else
		run_input(&job);
	watch_loss(&job, true);
	tell_loss(&job, true);
	if (options->count && !options->quiet)
		printf("%llu\n", job.selected);
	return op == BLOOM_ADD || job.selected ? EXIT_FOUND : EXIT_NONE;
}

int run_add(const struct options *options)
{
	return run_items(options, BLOOM_ADD);
}

int run_check(const struct options *options)
{
	return run_items(options, BLOOM_ASK);
}

int run_claim(const struct options *options)
{
	double p = options->allow_loss ? 0 : statistic(options->filter, "p");

	if (p > MAX_CLAIM_P)
		die("%s has p=%g, so claim would drop up to 1 new line in %.0f.\n"
		    "Make a fit filter with 'bloomctl create NAME n=1M p=1e-9' and pick it with -f NAME,\n"
		    "or give --allow-loss.", node_of(options->filter), p, 1 / p);
	return run_items(options, BLOOM_CLAIM);
}
