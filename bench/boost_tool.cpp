// SPDX-License-Identifier: GPL-2.0
/*
 * boost-tool add|check FILTER BITS LIST: what bloomctl does with -F, by
 * Boost.Bloom on one core. add makes the file FILTER, and check prints the
 * lines that are in it.
 */
#include <err.h>
#include <fcntl.h>
#include <unistd.h>

#include "boost.hpp"

#define PIECE	(256 << 10)

/* Call @each with the file's whole lines, a piece at a time. */
template<class F> static void read_list(const char *path, F each)
{
	static char text[PIECE];
	int fd = open(path, O_RDONLY);
	size_t have = 0;
	ssize_t got;

	while ((got = read(fd, text + have, sizeof(text) - have)) > 0) {
		size_t whole = std::string_view(text, have += got).rfind('\n') + 1;
		work work = { .bare = text, .bare_size = whole };

		each(&work);
		memmove(text, text + whole, have -= whole);
	}
	if (got || have)
		err(2, "%s", path);
}

static void add(fast32<8> &filter, const char *path, const char *list)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	auto bytes = filter.array();

	read_list(list, [&](const work *work) {
		for_each_batch(work, [&](auto first, auto last) { filter.insert(first, last); });
	});
	if (write(fd, bytes.data(), bytes.size()) != (ssize_t)bytes.size() || fsync(fd))
		err(2, "%s", path);
}

static void check(fast32<8> &filter, const char *path, const char *list)
{
	auto bytes = filter.array();
	static char found[PIECE];

	if (read(open(path, O_RDONLY), bytes.data(), bytes.size()) != (ssize_t)bytes.size())
		err(2, "%s", path);
	read_list(list, [&](const work *work) {
		size_t size = 0;

		for_each_batch(work, [&](auto first, auto last) {
			filter.may_contain(first, last, [&](auto &item, bool in) {
				/* Copy each and keep some: a branch would be mispredicted. */
				memcpy(found + size, item.data(), item.size() + 1);
				size += in * (item.size() + 1);
			});
		});
		if (write(STDOUT_FILENO, found, size) != (ssize_t)size)
			err(2, "cannot print");
	});
}

int main(int argc, char **argv)
{
	if (argc != 5)
		errx(2, "usage: boost-tool add|check FILTER BITS LIST");

	fast32<8> filter(atol(argv[3]));

	(strcmp(argv[1], "add") ? check : add)(filter, argv[2], argv[4]);
	return 0;
}
