// SPDX-License-Identifier: GPL-2.0
/* Sources that unpack or convert the source below them: by iconv, zlib, a program or libarchive. */
#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#include "links.h"
#include "unpack.h"

static int is_bad(const struct source *source, const char *how)
{
	return source_fail("the %s data is %s", source->format, how);
}

/* ---- An encoding ---- */

struct encoded {
	struct source source;
	iconv_t converter;
	/* Packed data has to be found before its magic number is converted. This may be NULL. */
	size_t (*find_end)(const char *text, size_t size);
};

void limit_encoded(struct source *source, size_t (*find_end)(const char *text, size_t size))
{
	((struct encoded *)source)->find_end = find_end;
}

static ssize_t fetch_encoded(struct source *source, void *bytes, size_t size)
{
	struct encoded *encoded = (struct encoded *)source;
	struct source *below = source->below;
	char *out = bytes;

	do {
		bool flushes = below->ended && !below->held;
		size_t text = below->held, left, result;
		char *in = below->next;
		bool ends_early;

		if (encoded->find_end)
			text = encoded->find_end(in, text);
		ends_early = text < below->held;
		left = text;
		result = iconv(encoded->converter, flushes ? NULL : &in, &left, &out, &size);
		source_skip(below, text - left);
		if (out != bytes || flushes)
			return out - (char *)bytes;
		if (ends_early && result != (size_t)-1)
			return -1;
		if (result == (size_t)-1 && (errno == EILSEQ || ends_early))
			return is_bad(source, "damaged");
		if (below->ended && below->held)
			return is_bad(source, "cut short");
	} while (source_hold_more(below) >= 0);
	return -1;
}

static void release_encoded(struct source *source)
{
	iconv_close(((struct encoded *)source)->converter);
}

/* A byte-order mark comes out as UTF-8's, which is skipped like any other. */
struct source *open_encoded(struct source *below, const char *const *how)
{
	struct encoded *encoded = source_new(sizeof(*encoded), below);

	if (!encoded)
		return NULL;
	encoded->source.fetch = fetch_encoded;
	encoded->source.release = release_encoded;
	encoded->converter = iconv_open("UTF-8", *how);
	if (encoded->converter != (iconv_t)-1)
		return &encoded->source;
	source_fail("cannot convert from %s: %m", *how);
	free(encoded);
	return NULL;
}

/* ---- gzip, which servers send line by line. gzip(1) would hold a slow pipe's lines back. ---- */

struct gzip {
	struct source source;
	z_stream stream;
	int result;		/* acted on only once what came before it has been handed on */
};

static ssize_t fetch_gzip(struct source *source, void *bytes, size_t size)
{
	struct gzip *gzip = (struct gzip *)source;
	struct source *below = source->below;
	z_stream *stream = &gzip->stream;
	int more;

	for (stream->avail_out = size; stream->avail_out == size;) {
		if (gzip->result == Z_STREAM_END) {
			more = source_skip_zeros(below);
			if (more <= 0 || *below->next != '\x1f')
				return MIN(more, 0);
			inflateReset(stream);
		} else if (gzip->result == Z_BUF_ERROR) {
			more = source_hold(below, 1);
			if (more < 0)
				return -1;
			if (!more)
				return is_bad(source, "cut short");
		} else if (gzip->result != Z_OK) {
			return is_bad(source, gzip->result == Z_MEM_ERROR ? "too large" : "damaged");
		}
		stream->next_in = (Bytef *)below->next;
		stream->avail_in = below->held;
		stream->next_out = bytes;
		gzip->result = inflate(stream, Z_NO_FLUSH);
		source_skip(below, below->held - stream->avail_in);
	}
	return size - stream->avail_out;
}

static void release_gzip(struct source *source)
{
	inflateEnd(&((struct gzip *)source)->stream);
}

struct source *open_gzip(struct source *below, const char *const *how)
{
	struct gzip *gzip = source_new(sizeof(*gzip), below);

	if (!gzip)
		return NULL;
	gzip->source.fetch = fetch_gzip;
	gzip->source.release = release_gzip;
	gzip->result = inflateInit2(&gzip->stream, 16 + MAX_WBITS) ? Z_MEM_ERROR : Z_OK;
	return &gzip->source;
}

/* ---- A program, which a thread feeds ---- */

#define FEEDER_STACK	(256 << 10)
#define PIPE_SIZE	(1 << 20)
#define SAID_SIZE	400

struct program {
	struct source source;
	pid_t pid;		/* or 0 */
	int input, errors;
	pthread_t feeder;	/* or 0 */
	atomic_bool feeder_failed;
	char failure[512];	/* of the source below */
};

static void *feed_program(void *data)
{
	struct program *program = data;
	struct source *below = program->source.below;
	ssize_t sent = 0;
	int more;

	while ((more = source_hold(below, 1)) > 0 && (sent >= 0 || errno == EINTR)) {
		sent = send(program->input, below->next, below->held, MSG_NOSIGNAL);
		source_skip(below, MAX(sent, 0));
	}
	snprintf(program->failure, sizeof(program->failure), "%s", source_failure());
	program->feeder_failed = more < 0;
	shutdown(program->input, SHUT_WR);
	return NULL;
}

/*
 * The program's complaint on its standard error, or "". lz4 before 1.10 tells of bytes that it has
 * left out only if it is verbose, and then at the end of much else.
 */
static const char *complaint(const struct program *program, char said[SAID_SIZE])
{
	bool verbose = !strcmp(program->source.format, "LZ4");
	off_t from = verbose ? lseek(program->errors, 0, SEEK_END) - (SAID_SIZE - 1) : 0;
	ssize_t got = pread(program->errors, said, SAID_SIZE - 1, MAX(from, 0));
	const char *found;

	said[MAX(got, 0)] = '\0';
	if (!verbose)
		return said + strspn(said, " \r\n");
	found = strstr(said, "Stream followed");
	if (!found)
		found = strstr(said, "Error");
	return found ? found : "";
}

static ssize_t fetch_program(struct source *source, void *bytes, size_t size)
{
	struct program *program = (struct program *)source;
	ssize_t got = source_fetch_fd(source, bytes, size);
	char said[SAID_SIZE];
	const char *why;
	int status = -1;

	if (got)
		return got;
	waitpid(program->pid, &status, 0);
	program->pid = 0;
	if (program->feeder_failed)
		return source_fail("%s", program->failure);
	/* Some programs exit with 0 and only warn when they have left bytes out. */
	why = complaint(program, said);
	if (!*why && !status)
		return 0;
	if (!*why)
		why = "its unpacker was killed";
	return source_fail("the %s data is damaged or cut short: %.*s", source->format,
			   (int)strcspn(why, "\r\n"), why);
}

/* After a failure the input has been stopped, so the feeder waits for nothing. */
static void release_program(struct source *source)
{
	struct program *program = (struct program *)source;

	if (program->pid && !kill(program->pid, SIGKILL))
		waitpid(program->pid, NULL, 0);
	if (program->feeder)
		pthread_join(program->feeder, NULL);
	close(program->input);
	close(program->errors);
}

/* Unpackers take options from variables such as XZ_OPT, so they get only what they need to run. */
static const char *const needed_variables[] = { "PATH=", "LD_LIBRARY_PATH=" };

static void copy_needed_variables(char **environment)
{
	for (size_t i = 0; i < ARRAY_SIZE(needed_variables); i++) {
		const char *name = needed_variables[i];
		char **variable = environ;

		while (*variable && strncmp(*variable, name, strlen(name)))
			variable++;
		if (*variable)
			*environment++ = *variable;
	}
}

/* Returns an errno. The program gets its own process group, so a terminal signals only us. */
static int spawn(struct program *program, const char *const *command, int input, int output)
{
	char *environment[ARRAY_SIZE(needed_variables) + 1] = { };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int error;

	copy_needed_variables(environment);
	/* Our parent may have left SIGCHLD ignored, and the exit status would then be lost. */
	signal(SIGCHLD, SIG_DFL);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
	posix_spawn_file_actions_init(&actions);
	error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) ?:
		posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ?:
		posix_spawn_file_actions_adddup2(&actions, program->errors, STDERR_FILENO) ?:
		posix_spawnp(&program->pid, *command, &actions, &attributes, (char **)command,
			     environment);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

struct source *open_program(struct source *below, const char *const *how)
{
	struct program *program = source_new(sizeof(*program), below);
	int error, input[2] = { -1, -1 }, output[2] = { -1, -1 };
	pthread_attr_t attributes;

	if (!program)
		return NULL;
	program->errors = memfd_create("errors", MFD_CLOEXEC);
	if (program->errors < 0 || pipe2(output, O_CLOEXEC) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, input))
		error = errno;
	else
		error = spawn(program, how, input[0], output[1]);
	close(input[0]);
	close(output[1]);
	fcntl(output[0], F_SETPIPE_SZ, PIPE_SIZE);
	program->input = input[1];
	program->source.fd = output[0];
	program->source.fetch = fetch_program;
	program->source.release = release_program;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, FEEDER_STACK);
	if (!error)
		error = pthread_create(&program->feeder, &attributes, feed_program, program);
	if (!error)
		return &program->source;
	program->feeder = 0;
	source_close(&program->source);
	source_fail("cannot run %s to unpack it: %s", *how,
		    error == ENOENT ? "it is not installed" : strerror(error));
	return NULL;
}

/* ---- An archive. Linking libarchive would add 2 ms to every start, so it is loaded here. ---- */

#define CALL(function)	((typeof(&function))dlsym(archive->library, #function))
/* At an archive's end, libarchive has looked no further than this beyond what it has used. */
#define LOOK_AHEAD	4096
#define ZIP_END		"PK\5\6"
#define ZIP_END_SIZE	22

struct members {
	struct source source;
	void *library;
	struct archive *reader;
	size_t lent;		/* how many of the held bytes below libarchive has been given */
	uint64_t skipped;	/* the archive's bytes before those, which are no longer held */
	uint64_t searched;	/* the offset at which the search in a zip's index goes on */
	bool below_failed;
};

/* The last bytes stay held, as what follows the archive may be among them. */
static la_ssize_t feed_archive(struct archive *reader, void *data, const void **bytes)
{
	struct members *archive = data;
	struct source *below = archive->source.below;
	size_t kept = MIN(archive->lent, LOOK_AHEAD);

	source_skip(below, archive->lent - kept);
	archive->skipped += archive->lent - kept;
	archive->below_failed = source_hold(below, kept + 1) < 0;
	archive->lent = below->held;
	*bytes = below->next + kept;
	return archive->below_failed ? -1 : (la_ssize_t)(below->held - kept);
}

static int fail_archive(struct members *archive)
{
	const char *why = CALL(archive_error_string)(archive->reader);

	if (archive->below_failed)
		return -1;
	if (!why)
		why = "it is damaged";
	return source_fail("cannot read the %s archive: %.*s", archive->source.format,
			   (int)strcspn(why, "\n"), why);
}

static ssize_t fetch_member(struct source *source, void *bytes, size_t size)
{
	struct members *archive = (struct members *)source;
	ssize_t got = CALL(archive_read_data)(archive->reader, bytes, size);

	return got < 0 ? fail_archive(archive) : got;
}

static bool is_zip(const struct members *archive)
{
	return !strcmp(archive->source.format, "zip");
}

/* Skip a zip's index, its end record and its comment. Returns as source_hold(). */
static int skip_zip_end(struct source *below)
{
	uint16_t comment_size;
	int more;

	while ((more = source_hold(below, ZIP_END_SIZE)) > 0 && memcmp(below->next, ZIP_END, 4))
		source_skip(below, 1);
	if (more <= 0)
		return more;
	/* The end record's last two bytes give the size of the comment that follows it. */
	memcpy(&comment_size, below->next + ZIP_END_SIZE - 2, sizeof(comment_size));
	source_skip(below, ZIP_END_SIZE);
	for (size_t left = le16toh(comment_size); left; left--) {
		more = source_hold(below, 1);
		if (more <= 0)
			return more;
		source_skip(below, 1);
	}
	return 1;
}

/* Leave the source below at the archive's end. In a zip, libarchive stops before the index. */
static int leave_archive(struct members *archive)
{
	uint64_t used = CALL(archive_filter_bytes)(archive->reader, 0);
	struct source *below = archive->source.below;
	int more;

	source_skip(below, used - MIN(used, archive->skipped));
	if (!is_zip(archive))
		return 0;
	more = skip_zip_end(below);
	if (!more)
		return is_bad(&archive->source, "cut short");
	return more < 0 ? -1 : 0;
}

static bool is_of_macos(const char *path)
{
	const char *name = basename(path);

	return !strncmp(name, "._", 2) || !strcmp(name, ".DS_Store");
}

/* Returns 1 at what libarchive takes for the next regular file, or 0 after the last. */
static int read_header(struct members *archive)
{
	struct source *source = &archive->source;
	/* In the C locale, libarchive gives no name that has an accent. */
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", 0), old = uselocale(utf8);
	struct archive_entry *entry;
	int result;

	do {
		result = CALL(archive_read_next_header)(archive->reader, &entry);
		if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
			break;
		source->member = CALL(archive_entry_pathname)(entry);
		if (!source->member)
			source->member = "?";
	} while (CALL(archive_entry_filetype)(entry) != AE_IFREG || is_of_macos(source->member));
	uselocale(old);
	if (utf8)
		freelocale(utf8);
	if (result == ARCHIVE_OK || result == ARCHIVE_WARN)
		return 1;
	source->member = NULL;
	return result == ARCHIVE_EOF ? leave_archive(archive) : fail_archive(archive);
}

static int advance_archive(struct source *source)
{
	struct members *archive = (struct members *)source;
	int found;

	while ((found = read_header(archive)) > 0 && is_zip(archive)) {
		int is_link = zip_member_is_link(source, &archive->searched);

		if (is_link < 0)
			return -1;
		if (!is_link)
			break;
		source_skip(source, source->held);
		source->ended = false;
	}
	return found;
}

static void release_archive(struct source *source)
{
	struct members *archive = (struct members *)source;

	CALL(archive_read_free)(archive->reader);
}

struct source *open_archive(struct source *below, const char *const *how)
{
	struct members *archive = source_new(sizeof(*archive), below);

	if (!archive)
		return NULL;
	archive->library = dlopen("libarchive.so.13", RTLD_NOW);
	archive->reader = archive->library ? CALL(archive_read_new)() : NULL;
	if (!archive->reader) {
		const char *why = dlerror();

		source_fail("an archive needs libarchive: %s", why ? why : strerror(ENOMEM));
		free(archive);
		return NULL;
	}
	archive->source.fetch = fetch_member;
	archive->source.advance = advance_archive;
	archive->source.release = release_archive;
	CALL(archive_read_support_format_zip_streamable)(archive->reader);
	CALL(archive_read_support_format_tar)(archive->reader);
	/* If this fails, so does the first advance. */
	CALL(archive_read_open)(archive->reader, archive, NULL, feed_archive, NULL);
	return &archive->source;
}
