// SPDX-License-Identifier: GPL-2.0
/* The libraries that bloom is timed against. One whose headers are missing sits out. */
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string_view>

extern "C" {
#include "bench.h"
}

[[maybe_unused]] static void *sit_out(const setup *)
{
	return nullptr;
}

/* Call @each with every line, which keeps its operation only in a mix. */
template<class F> static void split(const work *work, F each)
{
	const char *at = work->op ? work->bare : work->text;
	const char *end = at + (work->op ? work->bare_size : work->size);

	for (const char *next; at < end; at = next + 1) {
		next = (const char *)rawmemchr(at, '\n');
		each(std::string_view(at, next - at));
	}
}

/* A call for each line, with the choice of call made outside the loop where it can be. */
template<class Add, class Ask, class Claim>
static long run_singly(const work *work, Add add, Ask ask, Claim claim)
{
	long hits = 0;

	if (work->op == '+')
		split(work, add);
	else if (work->op == '?')
		split(work, [&](auto item) { hits += ask(item); });
	else if (work->op == '@')
		split(work, [&](auto item) { hits += claim(item); });
	else
		split(work, [&](auto line) {
			if (line[0] == '+')
				add(line.substr(1));
			else
				hits += line[0] == '?' ? ask(line.substr(1)) :
							 claim(line.substr(1));
		});
	return hits;
}

#if __has_include(<boost/bloom.hpp>) && __has_include(<xxhash.h>)
#define XXH_INLINE_ALL
#include <boost/bloom.hpp>
#include <variant>
#include <xxhash.h>

struct xxh3 {
	using is_avalanching = std::true_type;
	size_t operator()(std::string_view item) const
	{
		return XXH3_64bits(item.data(), item.size());
	}
};

template<class T> struct huge_allocator {
	using value_type = T;
	huge_allocator() = default;
	template<class U> huge_allocator(const huge_allocator<U> &) { }
	T *allocate(size_t count) { return (T *)huge_alloc(count * sizeof(T)); }
	void deallocate(T *memory, size_t) { huge_free(memory); }
	bool operator==(const huge_allocator &) const { return true; }
};

template<int K> using fast = boost::bloom::filter<std::string_view, 1,
	boost::bloom::fast_multiblock32<K>, 0, xxh3, huge_allocator<unsigned char>>;
using either = std::variant<fast<8>, fast<20>>;

static void *boost_open(const setup *setup)
{
	if (setup->layered)
		return nullptr;
	return setup->k <= 8 ? new either(fast<8>(setup->bits)) : new either(fast<20>(setup->bits));
}

static void boost_fill(void *filter, uint64_t count)
{
	std::visit([&](auto &f) {
		uint64_t numbers[1024], done = 0, i;
		std::string_view items[1024];

		while (done < count) {
			for (i = 0; i < 1024 && done < count; i++) {
				numbers[i] = done++;
				items[i] = { (const char *)&numbers[i], 8 };
			}
			f.insert(items, items + i);
		}
	}, *(either *)filter);
}

static uint64_t boost_bytes(void *filter)
{
	return std::visit([](auto &f) { return f.capacity() / 8; }, *(either *)filter);
}

static long boost_single(void *filter, const work *work)
{
	return std::visit([&](auto &f) {
		return run_singly(work, [&](auto item) { f.insert(item); },
				  [&](auto item) { return f.may_contain(item); },
				  [&](auto item) {
					  return f.may_contain(item) || (f.insert(item), false);
				  });
	}, *(either *)filter);
}

/* It has no bulk claim or mix, so those are bulk questions that insert as they are answered. */
static long boost_bulk(void *filter, const work *work)
{
	return std::visit([&](auto &f) {
		std::string_view items[1024];
		size_t count = 0, mixed = !work->op;
		long hits = 0;
		auto flush = [&] {
			if (work->op == '+')
				f.insert(items, items + count);
			else if (work->op == '?')
				f.may_contain(items, items + count,
					      [&](auto &, bool in) { hits += in; });
			else
				f.may_contain(items, items + count, [&](auto &item, bool in) {
					hits += in;
					if (!in && !(mixed && item.data()[-1] == '?'))
						f.insert(item);
				});
			count = 0;
		};

		split(work, [&](auto line) {
			items[count++] = { line.data() + mixed, line.size() - mixed };
			if (count == std::size(items))
				flush();
		});
		flush();
		return hits;
	}, *(either *)filter);
}

const contender boost_contender = {
	"boost", boost_open, boost_fill, boost_bytes, [](void *filter) { delete (either *)filter; },
	{ { "boost-single", boost_single }, { "boost-bulk", boost_bulk } },
};
#else
const contender boost_contender = { "boost", sit_out };
#endif

#if __has_include(<bloom.h>)
#include <bloom.h>

/* Its bits are counted in an int, so a large filter is a smaller one, as full. */
#define LIBBLOOM_BITS	2.0e9

static void *libbloom_open(const setup *setup)
{
	double each = (double)setup->bits / setup->items;
	bloom *filter = new bloom;

	if (bloom_init(filter, std::min<double>(setup->bits, LIBBLOOM_BITS) / each,
		       exp(-each * M_LN2 * M_LN2)))
		abort();
	filter->hashes = setup->k;
	free(filter->bf);
	filter->bf = (unsigned char *)huge_alloc(filter->bytes);
	return filter;
}

static void libbloom_fill(void *opaque, uint64_t count)
{
	bloom *filter = (bloom *)opaque;
	std::mt19937_64 random;

	/* At its capacity, half of the bits are set. */
	if (count > (uint64_t)filter->entries)
		std::generate_n((uint64_t *)filter->bf, filter->bytes / 8, random);
	else
		while (count--)
			bloom_add(filter, &count, sizeof(count));
}

static long libbloom_run(void *opaque, const work *work)
{
	bloom *filter = (bloom *)opaque;
	auto add = [&](auto item) { return bloom_add(filter, item.data(), item.size()); };
	auto ask = [&](auto item) { return bloom_check(filter, item.data(), item.size()); };

	return run_singly(work, add, ask, add);
}

const contender libbloom_contender = {
	"libbloom", libbloom_open, libbloom_fill,
	[](void *filter) -> uint64_t { return ((bloom *)filter)->bytes; },
	[](void *filter) { huge_free(((bloom *)filter)->bf); delete (bloom *)filter; },
	{ { "libbloom", libbloom_run } },
};
#else
const contender libbloom_contender = { "libbloom", sit_out };
#endif
