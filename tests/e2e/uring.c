// SPDX-License-Identifier: GPL-2.0
/* Reads and writes through io_uring, which may do them at once or in workers of its own. */
#include <liburing.h>

#include "harness.h"

static struct io_uring ring;
static int fd;

static void begin(void)
{
	insmod("");
	fd = device(O_RDWR);
	EQUAL(io_uring_queue_init(4, &ring, 0), 0);
}

static void queue(int opcode, const char *text, size_t size, int flags)
{
	struct io_uring_sqe *request = io_uring_get_sqe(&ring);

	io_uring_prep_rw(opcode, request, fd, text, size, -1);
	io_uring_sqe_set_flags(request, flags);
	io_uring_sqe_set_data64(request, opcode);
}

/* The result of the next request to end, and which it was. */
static int complete(int *opcode)
{
	struct io_uring_cqe *completion;
	int result;

	AT_MOST(0, io_uring_submit(&ring));
	EQUAL(io_uring_wait_cqe(&ring, &completion), 0);
	*opcode = completion->user_data;
	result = completion->res;
	io_uring_cqe_seen(&ring, completion);
	return result;
}

TEST(a_huge_write_does_not_hold_up_its_read)
{
	const size_t size = 2 * 17000000;
	char *questions = repeat("?\n", size / 2), *answers = malloc(size);
	size_t written = 0, got = 0;
	int opcode, done;

	begin();
	queue(IORING_OP_WRITE, questions, size, 0);
	queue(IORING_OP_READ, answers, size, 0);
	while (written < size || got < size) {
		done = complete(&opcode);
		AT_MOST(1, done);
		*(opcode == IORING_OP_WRITE ? &written : &got) += done;
		if (opcode == IORING_OP_WRITE && written < size)
			queue(opcode, questions + written, size - written, 0);
		if (opcode == IORING_OP_READ && got < size)
			queue(opcode, answers + got, size - got, 0);
	}
	CHECK(!memcmp(answers, repeat("0\n", size / 2), size));
}

TEST(workers_act_for_their_process)
{
	char answers[8] = "";
	int opcode;

	begin();
	PUT(fd, "+a");
	queue(IORING_OP_WRITE, "-b\n?a-b\n?", 9, IOSQE_ASYNC);
	EQUAL(complete(&opcode), 9);
	PUT(fd, "+\n");
	GOT(fd, "1\n0\n");
	PUT(fd, "?a-b\n");
	queue(IORING_OP_READ, answers, sizeof(answers), IOSQE_ASYNC);
	EQUAL(complete(&opcode), 2);
	CHECK(!strcmp(answers, "1\n"));
}

/* The ring is used on while its claim of x waits. It tells the holder so through @told. */
static void lose_x_and_ask(int told)
{
	int opcode;

	EQUAL(io_uring_queue_init(4, &ring, 0), 0);
	queue(IORING_OP_WRITE, "!x\n", 3, 0);
	EQUAL(io_uring_submit(&ring), 1);
	queue(IORING_OP_WRITE, "=old\n", 5, 0);
	EQUAL(complete(&opcode), 5);
	PUT(told, "asked");
	EQUAL(complete(&opcode), -EEXIST);
}

static void win_x_against_a_ring(int flags)
{
	int ends[2], own;

	insmod("");
	fd = device(flags);
	own = device(O_RDWR);
	PUT(own, "+old\n");
	EQUAL(pipe(ends), 0);
	begin_turn(own);
	IN_CHILD(lose_x_and_ask(ends[1]));
	close(ends[1]);
	GOT(ends[0], "asked");
	PUT(fd, "+x\n");
	END_TURN(own);
	reap_all();
}

TEST(submitting_does_not_wait_for_a_turn)
{
	win_x_against_a_ring(O_RDWR);
}

TEST(submitting_to_a_write_only_file_does_not_wait_for_a_turn)
{
	win_x_against_a_ring(O_WRONLY);
	close(fd);
	FAILS(read(device(O_RDONLY), &fd, 2), ENODATA);
}
