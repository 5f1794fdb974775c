// SPDX-License-Identifier: GPL-2.0
/* The text protocol. */
#include <poll.h>
#include <sys/uio.h>

#include "harness.h"

TEST(take_effect_in_order)
{
	insmod("");
	ASK("?a\n+a\n?a\n@a\n?b\n@b\n@b\n?b\n", "0\n1\n1\n0\n0\n1\n1\n");
	EQUAL(statistic("adds"), 2);
	EQUAL(statistic("queries"), 7);
	EQUAL(statistic("hits"), 4);
}

TEST(hold_any_bytes)
{
	static const char lines[] =
		"?\n+\n?\n+a\0b\n?a\0b\n?a\0c\n?a\n+ x\t\n? x\t\n?x\n+\xff\r\r\n?\xff\n";
	int fd = duplex("");

	EQUAL(write(fd, lines, sizeof(lines) - 1), sizeof(lines) - 1);
	GOT(fd, "0\n1\n1\n0\n0\n1\n0\n0\n");
}

TEST(may_have_a_mark_cr_and_blanks)
{
	int fd = duplex("");

	PUT(fd, "\xef\xbb\xbf+a\r\n\n\r\n?a\n?a\r\n?a\r\r\n");
	GOT(fd, "1\n1\n0\n");
	/* As where files have been joined. Within a line, it is part of the item. */
	PUT(fd, "\xef\xbb\xbf?a\n\xef\xbb\xbf\n\xef\xbb\xbf@b\n?b\n?\xef\xbb\xbf\x61\n");
	GOT(fd, "1\n0\n1\n0\n");
	FAILS(put(fd, "\xef\xbb?a\n"), EINVAL);
}

/* Each kind of line, at each place among enough others for the vector path. */
TEST(in_bulk_follow_the_same_rules)
{
	static const struct {
		const char *line, *answer;
	} odd[] = {
		{ "?a\r\n", "1\n" }, { "?a\r\r\n", "0\n" }, { "\n", "" }, { "\r\n", "" },
		{ "?\n", "0\n" }, { "+c\n", "" }, { "@a\n", "1\n" }, { "-a\n" }, { "a\n" },
		{ "\xef\xbb\xbf?a\n", "1\n" }, { "\xef\xbb\xbf\r\n", "" },
	};
	char *others = repeat("?b\n", 70), *zeros = repeat("0\n", 70), text[256], answers[256];
	int i, at, fd = duplex("");

	PUT(fd, "+a\n");
	for (i = 0; i < (int)ARRAY_SIZE(odd); i++) {
		for (at = 0; at <= 70; at++) {
			CONTEXT("line %d at %d", i, at);
			sprintf(text, "%.*s%s%s", 3 * at, others, odd[i].line, others + 3 * at);
			sprintf(answers, "%.*s%s%s", 2 * at, zeros, odd[i].answer ?: "",
				odd[i].answer ? zeros + 2 * at : "");
			EQUAL(put(fd, text), odd[i].answer ? (int)strlen(text) : 3 * at ?: -1);
			GOT(fd, answers);
		}
	}
}

TEST(may_be_split_at_any_byte)
{
	int fd = duplex("n=1000 p=1e-9");
	char text[200];
	size_t cut, size = 1;

	for (cut = 0; cut <= size; cut++) {
		CONTEXT("cut at %zu", cut);
		size = sprintf(text, "\xef\xbb\xbf@x%03zu\r\n\r\n?x%03zu\n+y%03zu\n?y%03zu\r\n?z\n",
			       cut,
			       cut, cut, cut);
		EQUAL(write(fd, text, cut), cut);
		EQUAL(write(fd, text + cut, size - cut), size - cut);
		GOT(fd, "0\n1\n1\n0\n");
		close(fd);
		fd = device(O_RDWR | O_NONBLOCK);
	}
	EQUAL(writev(fd, (struct iovec[]){ { "?x0", 3 }, { "", 0 }, { "00\n", 3 } }, 3), 6);
	GOT(fd, "1\n");
}

TEST(unfinished_end_at_the_last_close)
{
	int fd = duplex(""), copy = dup(fd), other = device(O_WRONLY);

	PUT(fd, "+a");
	close(fd);
	ASK("?a\n", "0\n");
	close(copy);
	PUT(other, "+b");
	close(other);
	ASK("?a\n?b\n?a+b\n", "1\n1\n0\n");
}

TEST(unfinished_die_with_their_writer)
{
	int fd = duplex("");

	waitpid(IN_CHILD(PUT(device(O_WRONLY), "+whole\n+half"); raise(SIGKILL)), NULL, 0);
	waitpid(IN_CHILD(PUT(fd, "+part"); raise(SIGTERM)), NULL, 0);
	PUT(fd, "+next\n");
	waitpid(IN_CHILD(PUT(device(O_WRONLY), "+exited")), NULL, 0);
	ASK("?whole\n?half\n?part\n?part+next\n?next\n?exited\n", "1\n0\n0\n0\n1\n1\n");
}

/* What went before in the buffer is not the end of an empty line that comes first. */
TEST(empty_are_skipped_after_a_dropped_one)
{
	char text[300];
	int fd = duplex("");

	sprintf(text, "+%s\n+half", repeat("\r", 250));
	waitpid(IN_CHILD(PUT(fd, text); raise(SIGKILL)), NULL, 0);
	sprintf(text, "\n%s", repeat("?a\n", 70));
	PUT(fd, text);
	GOT(fd, repeat("0\n", 70));
}

TEST(stop_short_before_a_bad_one)
{
	int fd = duplex("");

	EQUAL(put(fd, "?a\n?b\nbad\n?c\n?d\n"), 6);
	GOT(fd, "0\n0\n");
	FAILS(put(fd, "bad\n?c\n?d\n"), EINVAL);
	FAILS(put(fd, "b"), EINVAL);
	FAILS(put(fd, "-a\n"), EOPNOTSUPP);
	FAILS(put(fd, "-"), EOPNOTSUPP);
	FAILS(put(fd, "\xff\xfe+"), EINVAL);
	PUT(fd, "@c\n?c\n");
	GOT(fd, "0\n1\n");
	EQUAL(statistic("queries"), 4);
}

TEST(are_limited_to_1_mib)
{
	char *line = repeat("x", MIB + 8);
	int fd = duplex("");

	memcpy(line + 1 + MIB, "\r\n", 3);
	*line = '@';
	PUT(fd, line);
	PUT(fd, line);
	line[MIB] = 'y';
	PUT(fd, line);
	GOT(fd, "0\n1\n0\n");

	memcpy(line + 1 + MIB, "x\n", 3);
	FAILS(put(fd, line), EMSGSIZE);
	EQUAL(writev(fd, (struct iovec[]){ { "?a\n", 3 }, { line, MIB + 3 } }, 2), 3);
	PUT(fd, "?b\n");
	GOT(fd, "0\n0\n");
}

TEST(refused_halfway_break_the_file)
{
	char *line = repeat("+", MIB);
	int fd = duplex("");

	PUT(fd, line);
	FAILS(put(fd, "+rest\n"), EMSGSIZE);
	FAILS(put(fd, "+next\n"), EMSGSIZE);
	close(fd);
	EQUAL(statistic("adds"), 0);
}

TEST(that_claim_are_refused_when_full)
{
	int fd = duplex("n=1000 grow=0");

	items(fd, '+', "secret%lu", 0, 20000);
	EQUAL(statistic("full"), 1);
	EQUAL(put(fd, "+a\n?a\n@b\n?c\n"), 6);
	GOT(fd, "1\n");
	FAILS(put(fd, "@b\n"), ENOSPC);
	FAILS(put(fd, "@"), ENOSPC);
	EQUAL(log_count("is full"), 1);
	EQUAL(items(fd, '?', "secret%lu", 0, 20000), 20000);
}

TEST(that_write_are_refused_when_sealed)
{
	int fd = duplex("");

	PUT(fd, "+a\n");
	EQUAL(control(fd, BLOOM_IOC_SEAL, "", ""), 0);
	EQUAL(put(fd, "?a\n?b\n+b\n"), 6);
	GOT(fd, "1\n0\n");
	FAILS(put(fd, "+b\n"), EROFS);
	FAILS(put(fd, "@"), EROFS);
	FAILS(control(fd, BLOOM_IOC_CLEAR, "", ""), EROFS);
	FAILS(send_blob(fd, BLOOM_IOC_MERGE, "", save(fd)), EROFS);
	EQUAL(control(fd, BLOOM_IOC_UNSEAL, "", ""), 0);
	ASK("@b\n?a\n", "0\n1\n");
}

TEST(never_reach_the_log)
{
	int fd = duplex("m=512 k=1");

	put(fd, "secret\n");
	put(fd, "-secret\n");
	items(fd, '+', "secret%lu", 0, 1000);
	FAILS(put(fd, "@secret\n"), ENOSPC);
	EQUAL(log_count("secret"), 0);
}

TEST(get_answers_on_their_own_file)
{
	int first = duplex(""), second = device(O_RDWR | O_NONBLOCK);

	PUT(first, "+a\n?a\n");
	PUT(second, "?b\n");
	GOT(second, "0\n");
	FAILS(read(second, &first, 1), EAGAIN);
	GOT(first, "1\n");
}

TEST(get_answers_in_reads_of_any_size)
{
	char *wanted = repeat("1\n0\n0\n", 3000), got[18000];
	int fd = duplex("");
	size_t size, done;

	PUT(fd, "+a\n");
	PUT(fd, repeat("?a\n?b\n?c\n", 3000));
	for (done = 0, size = 1; done < sizeof(got); size += size / 8 + 1) {
		size = size < sizeof(got) - done ? size : sizeof(got) - done;
		EQUAL(read(fd, got + done, size), size);
		done += size;
	}
	CHECK(!memcmp(got, wanted, sizeof(got)));
}

TEST(wake_a_reader)
{
	struct pollfd poller = { duplex(""), POLLIN | POLLOUT };
	int fd = poller.fd;
	char byte;

	EQUAL(poll(&poller, 1, 0), 1);
	EQUAL(poller.revents, POLLOUT);
	fcntl(fd, F_SETFL, 0);
	interrupt_in(20000);
	FAILS(read(fd, &byte, 1), EINTR);
	interrupt_in(0);

	wait_until_asleep(IN_CHILD(GOT(fd, "0\n")));
	PUT(fd, "@a\n");
	reap_all();
	poller.events = POLLIN;
	wait_until_asleep(IN_CHILD(EQUAL(poll(&poller, 1, -1), 1); GOT(fd, "1\n")));
	PUT(fd, "@a\n");
}

TEST(at_bad_addresses_lose_nothing)
{
	char *page = shared(2 * 4096), *edge = page + 4096;
	int got, fd = duplex("");

	munmap(edge, 4096);
	FAILS(write(fd, edge, 10), EFAULT);
	memcpy(edge - 8, "@a\n@b\n@c", 8);
	EQUAL(write(fd, edge - 8, 100), 6);
	FAILS(read(fd, edge, 4), EFAULT);
	/* On arm64, a store of a word across the edge fails as a whole. */
	got = read(fd, edge - 1, 4);
#ifdef __aarch64__
	CHECK(got == 1 || (got < 0 && errno == EFAULT));
#else
	EQUAL(got, 1);
#endif
	PUT(fd, "@c\n");
	GOT(fd, got == 1 ? "\n0\n0\n" : "0\n0\n0\n");
}

TEST(are_answered_by_the_write_itself)
{
	int fd = duplex("");

	FAILS(put(fd, "=a\n"), ENOENT);
	PUT(fd, "!a\n");
	FAILS(put(fd, "!a\r\n"), EEXIST);
	PUT(fd, "\xef\xbb\xbf=a\n");
	FAILS(read(fd, &fd, 2), EAGAIN);
	EQUAL(statistic("adds"), 1);
	EQUAL(statistic("queries"), 4);
	EQUAL(statistic("hits"), 2);

	EQUAL(control(fd, BLOOM_IOC_SEAL, "", ""), 0);
	FAILS(put(fd, "!b\n"), EROFS);
	PUT(fd, "=a\n");
}

TEST(that_the_write_answers_stop_it_among_others)
{
	int before, fd = duplex("");
	char *text;

	PUT(fd, "+seen\n");
	/* Short texts go line by line, and long ones in batches. */
	for (before = 1; before < 100000; before *= 7) {
		CONTEXT("after %d lines", before);
		CHECK(asprintf(&text, "%s!new%d\n?new%d\n!seen\n+after\n", repeat("+a\n", before),
			       before, before) > 0);
		EQUAL(put(fd, text), strstr(text, "!seen") - text);
		FAILS(put(fd, strstr(text, "!seen")), EEXIST);
		GOT(fd, "1\n");
	}
	FAILS(put(fd, "=after\n"), ENOENT);
}

TEST(that_the_write_answers_must_be_whole)
{
	char *longest = repeat("!", MIB / 2);
	int fd = duplex("");

	FAILS(put(fd, "!a"), EINVAL);
	FAILS(put(fd, "="), EINVAL);
	EQUAL(put(fd, "+b\n!a"), 3);
	/* One write may be longer than the chunks that it is taken in. */
	longest[MIB / 2 - 1] = '\n';
	PUT(fd, longest);
	FAILS(put(fd, longest), EEXIST);
	close(fd);
	ASK("?a\n?b\n", "0\n1\n");
}

TEST(that_the_write_answers_leave_nothing_behind)
{
	int fd;

	insmod("");
	fd = device(O_WRONLY);
	PUT(fd, "!a\n");
	FAILS(put(fd, "!a\n"), EEXIST);
	FAILS(put(fd, "=b\n"), ENOENT);
	close(fd);
	FAILS(read(device(O_RDONLY), &fd, 2), ENODATA);
}
