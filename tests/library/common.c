// SPDX-License-Identifier: GPL-2.0
/* What the library's tests share. */
#include <dirent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/statfs.h>

#include "common.h"

const char *const sizings[6] = {
	"n=20k p=1e-9 grow=0 seed=1",
	"n=500 p=1e-9 seed=2",
	"n=20k p=1e-9 window=1d seed=3",
	"n=20k p=1e-9 hash=siphash seed=4",
	"n=20k kind=fingerprint grow=0 seed=5",
	"n=500 kind=fingerprint seed=6",
};

void check_said(const char *text, int line)
{
	if (strstr(kbloom_error(), text))
		return;
	printf("line %d: %s: the sentence is '%s', without '%s'\n", line, context, kbloom_error(),
	       text);
	exit(1);
}

struct kbloom *opened(struct kbloom *filter)
{
	if (!filter)
		puts(kbloom_error());
	CHECK(filter);
	return filter;
}

struct kbloom_stats stats_of(struct kbloom *filter)
{
	struct kbloom_stats stats;

	EQUAL(kbloom_stats(filter, &stats), 0);
	return stats;
}

struct blob bytes_of(struct kbloom *filter)
{
	struct blob blob;

	blob.data = kbloom_to_bytes(filter, &blob.size);
	CHECK(blob.data);
	return blob;
}

/* With the first so many @items. */
void make_file(const char *path, const char *words, uint64_t items)
{
	struct kbloom *filter = opened(kbloom_new(words));

	EQUAL(together(filter, KBLOOM_ADD, 0, items), 0);
	EQUAL(kbloom_save(filter, path, 0), 0);
	kbloom_close(filter);
}

/* The word that gives a static filter this k. It is valid until the next call. */
const char *rate_for(unsigned int width)
{
	static char word[32];

	snprintf(word, sizeof(word), "p=%.3g", fmin(1.5 / (1U << width), 0.25));
	return word;
}

/* A static filter of the first so many @items. */
struct kbloom *built_from(const char *words, uint64_t items)
{
	struct kbloom *list = opened(kbloom_gather(words, NULL)), *filter;

	for (uint64_t first = 0; first < items; first += MIB)
		EQUAL(together(list, KBLOOM_ADD, first, MIN(items - first, MIB)), 0);
	filter = opened(kbloom_build(list));
	kbloom_close(list);
	return filter;
}

struct stat inode_of(const char *path)
{
	struct stat status;

	EQUAL(lstat(path, &status), 0);
	return status;
}

/* Valid until the next call. */
struct blob file_bytes(const char *path)
{
	static struct blob blob;
	int fd = open(path, O_RDONLY);

	blob.size = inode_of(path).st_size;
	blob.data = realloc(blob.data, blob.size + 1);
	EQUAL(read(fd, blob.data, blob.size), blob.size);
	close(fd);
	return blob;
}

/* In place, as cp does it. */
void put_bytes(const char *path, struct blob blob)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	EQUAL(write(fd, blob.data, blob.size), blob.size);
	close(fd);
}

static void write_in_pieces(int fd, struct blob blob)
{
	size_t at, size;

	signal(SIGPIPE, SIG_IGN);
	for (at = 0; at < blob.size; at += size) {
		size = blob.size - at < 999 ? blob.size - at : 999;
		if (write(fd, blob.data + at, size) < 0)
			break;
	}
}

/* A pipe that does not block, and that a child fills in small pieces. */
int pipe_of(struct blob blob)
{
	int ends[2];

	EQUAL(pipe(ends), 0);
	IN_CHILD(close(ends[0]); write_in_pieces(ends[1], blob));
	close(ends[1]);
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	return ends[0];
}

int entries_in(const char *directory)
{
	DIR *entries = opendir(directory);
	int count = -2;

	while (readdir(entries))
		count++;
	closedir(entries);
	return count;
}

void need_root(void)
{
	if (!geteuid())
		return;
	puts("this needs root");
	exit(77);
}

struct kbloom *share(const char *path)
{
	return opened(kbloom_open_file(path, KBLOOM_SHARED));
}

/* What kbloom_verify() gives. */
int version_of(const char *path)
{
	int fd = open(path, O_RDONLY), version = kbloom_verify(fd);

	close(fd);
	return version;
}

uint64_t unchecked_in(const char *path)
{
	int fd = open(path, O_RDONLY);
	uint64_t unchecked;

	EQUAL(kbloom_verify_parts(fd, &unchecked), FORMAT_VERSION);
	close(fd);
	return unchecked;
}

void flip(const char *path, off_t offset)
{
	int fd = open(path, O_RDWR);
	char byte;

	CHECK(pread(fd, &byte, 1, offset) == 1 && pwrite(fd, &(char){ ~byte }, 1, offset) == 1);
	close(fd);
}

/* Make a new file at @path from tests/data/@name.bloom. */
void copy_sample(const char *name, const char *path)
{
	char sample[4096];

	snprintf(sample, sizeof(sample), "%s/tests/data/%s.bloom", getenv("top") ?: "", name);
	unlink(path);
	put_bytes(path, file_bytes(sample));
}

/* How many of a sample's items @filter has, or the first error. */
long sample_items_in(struct kbloom *filter)
{
	long found = 0;
	char item[16];

	for (int i = 1; i <= SAMPLE_ITEMS; i++) {
		int answer = kbloom_ask(filter, item, sprintf(item, "%d", i));

		if (answer < 0)
			return answer;
		found += answer;
	}
	return found;
}

/* How many of these items a new handle finds, or the first error. */
long found_in(const char *path, uint64_t first, uint64_t count)
{
	struct kbloom *file = kbloom_open_file(path, 0);
	long found;

	if (!file)
		return -errno;
	found = together(file, KBLOOM_ASK, first, count);
	kbloom_close(file);
	return found;
}

void add_and_close(const char *path, uint64_t first, uint64_t count)
{
	struct kbloom *file = share(path);

	EQUAL(singly(file, KBLOOM_ADD, first, count), 0);
	EQUAL(kbloom_commit(file), 0);
	kbloom_close(file);
}

/* Leave the file in use, by a writer that is killed. */
void add_and_die(const char *path, uint64_t first, uint64_t count)
{
	pid_t writer = IN_CHILD(EQUAL(singly(share(path), KBLOOM_ADD, first, count), 0);
				raise(SIGKILL));

	EQUAL(status_of(writer), SIGKILL);
}

/* Handles look at their path every 10 ms, for what mv and rm have done. */
void let_handles_look(void)
{
	usleep(50000);
}

static void report_hang(int signal)
{
	static const char text[] = ": it hangs\n";

	if (write(STDOUT_FILENO, context, strlen(context)) >= 0)
		put(STDOUT_FILENO, text);
	_exit(1);
}

/* Turn a hang of this process into a failure, after @limit seconds. */
void fail_after(unsigned int limit)
{
	signal(SIGALRM, report_hang);
	alarm(limit);
}

uint32_t pretended_file_system;

int fstatfs64(int fd, struct statfs64 *system)
{
	int result = syscall(SYS_fstatfs, fd, system);

	if (pretended_file_system)
		system->f_type = pretended_file_system;
	return result;
}

/* From here on, no other process sees what this one mounts. */
static bool unshare_mounts(void)
{
	return !unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL);
}

void need_mounts(void)
{
	if (!unshare_mounts())
		skip("this needs a mount namespace");
}

static bool mount_tmpfs(const char *directory, const char *options)
{
	return unshare_mounts() && !mkdir(directory, 0755) &&
	       !mount("scratch", directory, "tmpfs", 0, options);
}

/* Mount one on a new @directory. */
void need_tmpfs(const char *directory, const char *options)
{
	if (!mount_tmpfs(directory, options))
		skip("this needs to mount a tmpfs");
}

/* Go on in a tmpfs, where one can be had, so that no call waits for a disk. */
void avoid_the_disk(void)
{
	if (mount_tmpfs("quick", NULL))
		EQUAL(chdir("quick"), 0);
}

static int one(struct kbloom *filter, int op, uint64_t item)
{
	switch (op) {
	case KBLOOM_ASK:
		return kbloom_ask(filter, &item, sizeof(item));
	case KBLOOM_ADD:
		return kbloom_add(filter, &item, sizeof(item));
	case KBLOOM_CLAIM:
		return kbloom_claim(filter, &item, sizeof(item));
	default:
		return kbloom_delete(filter, &item, sizeof(item));
	}
}

long singly(struct kbloom *filter, int op, uint64_t first, uint64_t count)
{
	long ones = 0;

	while (count--) {
		int result = one(filter, op, first++);

		if (result < 0)
			return result;
		ones += result;
	}
	return ones;
}

long together(struct kbloom *filter, int op, uint64_t first, uint64_t count)
{
	uint64_t i, *items = calloc(count + 1, sizeof(*items));
	struct kbloom_batch batch = {
		.op = op, .width = sizeof(*items), .text = items, .size = count * sizeof(*items),
		.answers = calloc(count / 8 + 1, 1), .answers_size = (count + 7) / 8,
	};
	long result;

	for (i = 0; i < count; i++)
		items[i] = first + i;
	result = kbloom_run(filter, &batch);
	CHECK(result || (batch.done == count && batch.done_size == batch.size));
	for (i = 0; result >= 0 && i < count; i++)
		result += batch.answers[i / 8] >> i % 8 & 1;
	free(items);
	free(batch.answers);
	return result;
}

/* The number after @name in a @file of /proc/self. */
long process_figure(const char *file, const char *name)
{
	char text[4096] = "", *at;
	int fd;

	sprintf(text, "/proc/self/%s", file);
	fd = open(text, O_RDONLY);
	CHECK(read(fd, text, sizeof(text) - 1) > 0);
	close(fd);
	at = strstr(text, name);
	CHECK(at);
	return atol(at + strlen(name));
}

/* The system calls that a child makes in asking for @count items a second time. */
int calls_in_asking(struct kbloom *filter, uint64_t count)
{
	int status, stops = 0;
	pid_t child = IN_CHILD(EQUAL(ptrace(PTRACE_TRACEME, 0, NULL, NULL), 0);
			       EQUAL(singly(filter, KBLOOM_ASK, 0, count), count);
			       kill(getpid(), SIGSTOP);
			       syscall(SYS_exit_group,
				       singly(filter, KBLOOM_ASK, 0, count) != count));

	for (; waitpid(child, &status, 0) == child && WIFSTOPPED(status); stops++)
		EQUAL(ptrace(PTRACE_SYSCALL, child, NULL, NULL), 0);
	EQUAL(status, 0);
	/* A call stops twice. The signal and the exit stop once each. */
	return stops / 2 - 1;
}

pthread_t start(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	EQUAL(pthread_create(&thread, NULL, run, argument), 0);
	return thread;
}

void finish(pthread_t thread)
{
	EQUAL(pthread_join(thread, NULL), 0);
}
