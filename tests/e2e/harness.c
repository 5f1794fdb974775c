// SPDX-License-Identifier: GPL-2.0
/* cases: list the tests as FILE.NAME. cases FILE.NAME: run one. */
#include <grp.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "harness.h"

static struct test *tests, **tests_end = &tests;
static int kernel_log;
char context[256], why[200];

void enlist(struct test *test)
{
	test->file = basename(test->file);
	*tests_end = test;
	tests_end = &test->next;
}

void check(bool holds, const char *file, int line, const char *text, double a, double b)
{
	if (holds)
		return;
	printf("%s:%d: %s%snot so: %s", file, line, context, *context ? ": " : "", text);
	if (!isnan(a))
		printf(" (%.12g and %.12g)", a, b);
	printf("; last error: %m; last refusal: %s\n", why);
	exit(1);
}

void skip(const char *reason)
{
	puts(reason);
	exit(77);
}

/* The module is given the path that the library has been told to take, if any. */
int try_insmod(const char *parameters)
{
	const char *path = getenv("KBLOOM_BACKEND");
	int fd = open("/bloom.ko", O_RDONLY), result;
	char *all;

	CHECK(asprintf(&all, "%s%s %s", path ? "path=" : "", path ?: "", parameters) > 0);
	result = syscall(SYS_finit_module, fd, all, 0);
	free(all);
	close(fd);
	return result;
}

void insmod(const char *parameters)
{
	EQUAL(try_insmod(parameters), 0);
}

int rmmod(void)
{
	return syscall(SYS_delete_module, "bloom", O_NONBLOCK);
}

int try_write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY), result = fd < 0 ? -1 : put(fd, text);

	if (fd >= 0)
		close(fd);
	return result < 0 ? -1 : 0;
}

/* NAN if it cannot be read. */
double read_number(const char *path)
{
	int fd = open(path, O_RDONLY);
	char text[64] = "";
	bool got = fd >= 0 && read(fd, text, sizeof(text) - 1) > 0;

	if (fd >= 0)
		close(fd);
	return got ? strtod(text, NULL) : NAN;
}

double statistic(const char *name)
{
	char path[128];

	snprintf(path, sizeof(path), PARAMETERS "%s", name);
	return read_number(path);
}

/* The lines with @text that the kernel has logged since the last call. */
int log_count(const char *text)
{
	char record[8192];
	int count = 0;
	ssize_t size;

	while ((size = read(kernel_log, record, sizeof(record))) > 0)
		count += !!memmem(record, size, text, strlen(text));
	return count;
}

int device(int flags)
{
	int fd = open("/dev/bloom", flags);

	CHECK(fd >= 0);
	return fd;
}

/* Load the module, and open the device for reading and writing, without blocking. */
int duplex(const char *parameters)
{
	insmod(parameters);
	return device(O_RDWR | O_NONBLOCK);
}

ssize_t put(int fd, const char *text)
{
	return write(fd, text, strlen(text));
}

/* What one read gives. */
char *get(int fd)
{
	static char text[4096];
	ssize_t size = read(fd, text, sizeof(text) - 1);

	text[size < 0 ? 0 : size] = '\0';
	return text;
}

char *repeat(const char *text, size_t times)
{
	size_t size = strlen(text), done = size, all = size * times;
	char *copies = memcpy(malloc(all + size + 1), text, size);

	for (; done < all; done *= 2)
		memcpy(copies + done, copies, done < all - done ? done : all - done);
	copies[all] = '\0';
	return copies;
}

/* At most 2^16. Returns how many were done, and their answers in @bits. */
long try_items(int fd, char op, const char *shape, uint64_t first, uint64_t count, uint8_t *bits)
{
	static char text[128 << 16];
	struct bloom_batch_args args = {
		.items = (uintptr_t)text,
		.answers = (uintptr_t)bits, .answers_size = (count + 7) / 8,
		.op = op, .width = shape ? 0 : sizeof(first),
	};
	char *end = text;

	for (; count--; first++)
		end = shape ? end + sprintf(end, shape, first) + 1 :
			      mempcpy(end, &first, sizeof(first));
	args.items_size = end - text;
	return ioctl(fd, BLOOM_IOC_BATCH, &args) ?: (long)args.done;
}

/* Returns the answers that were 1. */
uint64_t items(int fd, char op, const char *shape, uint64_t first, uint64_t count)
{
	uint64_t hits = 0, some, i;

	for (; count; count -= some, first += some) {
		uint8_t bits[1 << 13] = { };

		some = count < sizeof(bits) * 8 ? count : sizeof(bits) * 8;
		EQUAL(try_items(fd, op, shape, first, some, bits), some);
		for (i = 0; i < (some + 7) / 8; i++)
			hits += __builtin_popcount(bits[i]);
	}
	return hits;
}

uint64_t fill(int fd, char op, uint64_t first)
{
	uint64_t taken = 0;
	uint8_t bits[512];
	long done;

	while ((done = try_items(fd, op, NULL, first + taken, sizeof(bits) * 8, bits)) > 0)
		taken += done;
	FAILS(done, ENOSPC);
	return taken;
}

uint64_t begin_turn(int fd)
{
	uint64_t room;

	EQUAL(ioctl(fd, BLOOM_IOC_BEGIN_TURN, &room), 0);
	return room;
}

int control(int fd, unsigned long command, const char *name, const char *words)
{
	struct bloom_control_args args = { };
	int result;

	snprintf(args.name, sizeof(args.name), "%s", name);
	snprintf(args.words, sizeof(args.words), "%s", words);
	result = ioctl(fd, command, &args);
	if (result < 0)
		memcpy(why, args.why, sizeof(why));
	return result;
}

int try_save(int fd, struct blob *blob)
{
	struct bloom_control_args args = { };
	int from = ioctl(fd, BLOOM_IOC_SAVE, &args);
	ssize_t got;

	if (from < 0)
		return -1;
	*blob = (struct blob){ malloc(args.size + 1) };
	while ((got = read(from, blob->data + blob->size, args.size + 1 - blob->size)) > 0)
		blob->size += got;
	close(from);
	CHECK(got < 0 || blob->size == args.size);
	return got;
}

struct blob save(int fd)
{
	struct blob blob;

	EQUAL(try_save(fd, &blob), 0);
	return blob;
}

/* As from a pipe: the module is not told the size. */
int send_blob(int fd, unsigned long command, const char *name, struct blob blob)
{
	int result, to = control(fd, command, name, "");
	ssize_t done = 0;

	if (to < 0)
		return -1;
	for (; blob.size && done >= 0; blob.data += done, blob.size -= done)
		done = write(to, blob.data, blob.size);
	result = control(to, BLOOM_IOC_COMMIT, "", "");
	close(to);
	return result;
}

bool same(struct blob a, struct blob b)
{
	return a.size == b.size && !memcmp(a.data, b.data, a.size);
}

void reap_all(void)
{
	int status;

	while (wait(&status) > 0)
		EQUAL(status, 0);
}

int status_of(pid_t child)
{
	int status;

	EQUAL(waitpid(child, &status, 0), child);
	return status;
}

void *shared(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

void become(uid_t user)
{
	CHECK(!setgroups(0, NULL) && !setgid(user) && !setuid(user));
}

void join_cgroup(const char *limit)
{
	EQUAL(try_write_file(CGROUP "hog/memory.max", limit), 0);
	EQUAL(try_write_file(CGROUP "hog/cgroup.procs", "0"), 0);
	EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 8192, 8192 }), 0);
	become(1001);
}

void begin_hogging(void)
{
	insmod("");
	chmod("/dev/bloom", 0666);
	mount("none", CGROUP, "cgroup2", 0, NULL);
	EQUAL(try_write_file(CGROUP "cgroup.subtree_control", "+memory"), 0);
	rmdir(CGROUP "hog");
	EQUAL(mkdir(CGROUP "hog", 0755), 0);
}

static void ignore(int signal)
{
}

/* Then and at each multiple of that, until it is called with 0. System calls are not restarted. */
void interrupt_in(long microseconds)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, microseconds }, { 0, microseconds } },
		  NULL);
}

static void wait_for_state(pid_t pid, char wanted)
{
	char path[32], state = 'R';

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	while (state != wanted) {
		FILE *file = fopen(path, "r");

		CHECK(file && fscanf(file, "%*d %*s %c", &state) == 1 && state != 'Z');
		fclose(file);
		usleep(1000);
	}
}

void wait_until_asleep(pid_t pid)
{
	wait_for_state(pid, 'S');
}

/* Until it sleeps in a way that only a fatal signal ends, as it does for a turn. Returns @pid. */
pid_t wait_until_blocked(pid_t pid)
{
	wait_for_state(pid, 'D');
	return pid;
}

double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	const struct test *test;
	char name[128];

	setlinebuf(stdout);
	for (test = tests; test; test = test->next) {
		snprintf(name, sizeof(name), "%.*s.%s", (int)strlen(test->file) - 2, test->file,
			 test->name);
		if (argc < 2) {
			puts(name);
		} else if (!strcmp(name, argv[1])) {
			kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
			lseek(kernel_log, 0, SEEK_END);
			test->run();
			reap_all();
			return 0;
		}
	}
	return argc > 1;
}
