/* SPDX-License-Identifier: GPL-2.0 */
/* What the end-to-end tests in C share. Each has its own process, and loads the module. */
#ifndef HARNESS_H
#define HARNESS_H

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "include/uapi/linux/bloom.h"

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#endif
#define MIB			(1 << 20)
#define CGROUP			"/sys/fs/cgroup/"
#define PARAMETERS		"/sys/module/bloom/parameters/"

struct test {
	const char *file, *name;
	void (*run)(void);
	struct test *next;
};

void enlist(struct test *test);

#define TEST(name)								\
	static void name(void);							\
	static __attribute__((constructor)) void enlist_##name(void)		\
	{									\
		static struct test test = { __FILE__, #name, name };		\
		enlist(&test);							\
	}									\
	static void name(void)

/* What a failure's message starts with, for a test that loops over cases. */
extern char context[256];
#define CONTEXT(...)	snprintf(context, sizeof(context), __VA_ARGS__)

void check(bool holds, const char *file, int line, const char *text, double a, double b);
void skip(const char *reason);

#define CHECK(test)	check(test, __FILE__, __LINE__, #test, NAN, NAN)
#define COMPARE(a, relation, b) ({						\
	long double _a = (a), _b = (b);						\
	check(_a relation _b, __FILE__, __LINE__, #a " " #relation " " #b, _a, _b); \
})
#define EQUAL(a, b)		COMPARE(a, ==, b)
#define AT_MOST(a, b)		COMPARE(a, <=, b)
#define FAILS(call, error)	EQUAL((call) < 0 ? errno : 0, error)
/* A count of rare events is within five standard deviations, and @share, of what was expected. */
#define AS_EXPECTED(count, mean, share) \
	AT_MOST(fabs((count) - (mean)), 5 * sqrt(mean) + (share) * (mean) + 1)

/* The module, and its default filter */
int try_insmod(const char *parameters);
void insmod(const char *parameters);
int rmmod(void);
int try_write_file(const char *path, const char *text);
double read_number(const char *path);
double statistic(const char *name);
int log_count(const char *text);
int device(int flags);
int duplex(const char *parameters);

/* Lines */
ssize_t put(int fd, const char *text);
char *get(int fd);
#define PUT(fd, text)	EQUAL(put(fd, text), strlen(text))
#define GOT(fd, text)	CHECK(!strcmp(get(fd), text))
#define ASK(lines, answers) ({							\
	int _fd = device(O_RDWR | O_NONBLOCK);					\
	PUT(_fd, lines);							\
	GOT(_fd, answers);							\
	close(_fd);								\
})
char *repeat(const char *text, size_t times);

/* Many items: item i is what printf makes of @shape and i, or 8 bytes if @shape is NULL. */
long try_items(int fd, char op, const char *shape, uint64_t first, uint64_t count, uint8_t *bits);
uint64_t items(int fd, char op, const char *shape, uint64_t first, uint64_t count);
/* Add or claim numbers from @first on until the filter is full. Returns how many it took. */
uint64_t fill(int fd, char op, uint64_t first);

/* The filter's turn. Taking it gives the room, and ending it checks that it has not lapsed. */
uint64_t begin_turn(int fd);
#define END_TURN(fd)	EQUAL(ioctl(fd, BLOOM_IOC_END_TURN), 0)

/* Management. The last refusal's sentence is left in why. */
struct blob {
	uint8_t *data;
	size_t size;
};

extern char why[200];
int control(int fd, unsigned long command, const char *name, const char *words);
int try_save(int fd, struct blob *blob);
struct blob save(int fd);
int send_blob(int fd, unsigned long command, const char *name, struct blob blob);
bool same(struct blob a, struct blob b);

/* Processes */
#define IN_CHILD(...) ({							\
	pid_t _pid = fork();							\
	if (!_pid) {								\
		__VA_ARGS__;							\
		_exit(0);							\
	}									\
	_pid;									\
})
void reap_all(void);
/* Run the statements in a child, and wait until it has exited. */
#define BY_CHILD(...) ({							\
	int child_status = status_of(IN_CHILD(__VA_ARGS__));			\
	EQUAL(child_status, 0);							\
})
int status_of(pid_t child);
void *shared(size_t size);
void become(uid_t user);
/* Load the module for all to use, and make a cgroup; join that, as a user who is not root. */
void begin_hogging(void);
void join_cgroup(const char *limit);
void interrupt_in(long microseconds);
void wait_until_asleep(pid_t pid);
pid_t wait_until_blocked(pid_t pid);
double seconds(void);

#endif /* HARNESS_H */
