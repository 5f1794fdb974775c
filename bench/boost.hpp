/* SPDX-License-Identifier: GPL-2.0 */
/* Boost.Bloom at its best: with XXH3 inlined, on huge pages, and by its bulk calls. */
#ifndef BENCH_BOOST_HPP
#define BENCH_BOOST_HPP

#define XXH_INLINE_ALL
#include <boost/bloom.hpp>
#include <cstring>
#include <string_view>
#include <xxhash.h>

extern "C" {
#include "door.h"
#include "huge.h"
}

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

template<class Layout> using boost_filter =
	boost::bloom::filter<std::string_view, 1, Layout, 0, xxh3, huge_allocator<unsigned char>>;

template<int K> using fast32 = boost_filter<boost::bloom::fast_multiblock32<K>>;
template<int K> using fast64 = boost_filter<boost::bloom::fast_multiblock64<K>>;

/* Split a work's bare lines, and call @batch(first, last) with each array of them. */
template<class F> static void for_each_batch(const work *work, F batch)
{
	std::string_view items[1024];
	const char *line, *end;
	size_t count = 0;

	for_each_line(line, end, work) {
		items[count++] = { line, end };
		if (count == std::size(items)) {
			batch(items, items + count);
			count = 0;
		}
	}
	batch(items, items + count);
}

#endif /* BENCH_BOOST_HPP */
