// SPDX-License-Identifier: GPL-2.0
/* A caller whose memory is slow to come, as from a network, holds up no other user of its file. */
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>

#include "harness.h"

#define PAGE	4096
#define ROOM	(64 * PAGE)

static int fd, faults;
static char *memory;

/* The call that stalls, in a thread of its own */
static pthread_t thread;
static ssize_t result;
static size_t call_offset, call_size;

/* The first @present bytes of the memory are there, and the rest is missing until supply(). */
static void begin(size_t present)
{
	struct uffdio_register missing = { .mode = UFFDIO_REGISTER_MODE_MISSING };

	faults = syscall(SYS_userfaultfd, 0);
	CHECK(faults >= 0);
	EQUAL(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }), 0);
	memory = mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memset(memory, '\n', present);
	missing.range = (struct uffdio_range){ (uintptr_t)memory, ROOM };
	EQUAL(ioctl(faults, UFFDIO_REGISTER, &missing), 0);
	fd = duplex("");
	PUT(fd, "+old\n");
}

static void *write_memory(void *file)
{
	result = write((long)file, memory + call_offset, call_size);
	return NULL;
}

static void *read_to_memory(void *file)
{
	result = read((long)file, memory + call_offset, call_size);
	return NULL;
}

static void stall(void *(*call)(void *), long file, size_t offset, size_t size)
{
	struct uffd_msg fault;

	call_offset = offset;
	call_size = size;
	EQUAL(pthread_create(&thread, NULL, call, (void *)file), 0);
	EQUAL(read(faults, &fault, sizeof(fault)), sizeof(fault));
}

/* Fill the memory from @offset on with @text and then empty lines. Returns the call's result. */
static ssize_t supply(size_t offset, const char *text)
{
	char *pages = memcpy(memset(shared(ROOM), '\n', ROOM), text, strlen(text));
	struct uffdio_copy copy = { (uintptr_t)memory + offset, (uintptr_t)pages, ROOM - offset };

	EQUAL(ioctl(faults, UFFDIO_COPY, &copy), 0);
	pthread_join(thread, NULL);
	return result;
}

static void use_the_file(void)
{
	struct pollfd poller = { fd, POLLIN | POLLOUT };

	PUT(fd, "!x\n?old\n");
	EQUAL(poll(&poller, 1, 0), 1);
	EQUAL(poller.revents, POLLIN | POLLOUT);
	GOT(fd, "1\n");
}

static void stall_a_write(size_t size)
{
	begin(0);
	stall(write_memory, fd, 0, size);
	use_the_file();
	EQUAL(supply(0, "@x\n"), size);
	GOT(fd, "1\n");
}

TEST(short_write_holds_nobody_up)
{
	stall_a_write(3);
}

TEST(long_write_holds_nobody_up)
{
	stall_a_write(ROOM);
}

TEST(read_holds_nobody_up_and_takes_no_half_answer)
{
	begin(PAGE);
	PUT(fd, "?old\n");
	stall(read_to_memory, fd, PAGE - 1, 2);
	GOT(fd, "1\n");
	use_the_file();
	PUT(fd, "?new\n");
	EQUAL(supply(PAGE, ""), 2);
	CHECK(!memcmp(memory + PAGE - 1, "0\n", 2));
}

TEST(read_of_left_answers_holds_nobody_up)
{
	int reader;

	begin(0);
	EQUAL(try_write_file("/dev/bloom", "?old\n?new\n"), 0);
	reader = device(O_RDONLY);
	stall(read_to_memory, reader, 0, 2);
	GOT(reader, "1\n0\n");
	EQUAL(supply(0, ""), 0);
}

TEST(snapshot_lets_its_commit_be_interrupted)
{
	sigset_t alarm_only;
	int transfer;

	begin(0);
	transfer = control(fd, BLOOM_IOC_LOAD, "", "");
	/* The signal is not for the thread that stalls, which inherits this mask. */
	sigemptyset(&alarm_only);
	sigaddset(&alarm_only, SIGALRM);
	sigprocmask(SIG_BLOCK, &alarm_only, NULL);
	stall(write_memory, transfer, 0, PAGE);
	sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
	interrupt_in(20000);
	FAILS(control(transfer, BLOOM_IOC_COMMIT, "", ""), EINTR);
	interrupt_in(0);
	EQUAL(supply(0, "no snapshot"), -1);
}
