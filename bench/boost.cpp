// SPDX-License-Identifier: GPL-2.0
/* Boost.Bloom's doors: each set-up that may be its fastest, at our memory and at our rate. */
#if __has_include(<boost/bloom.hpp>) && __has_include(<xxhash.h>)
#include <vector>

#include "boost.hpp"

extern "C" {
#include "ballast.h"
}

/* What it has in common with our filter. */
enum class same { memory, rate };

template<class Filter, same Same> struct peer {
	Filter filter;
	uint64_t items;

	static void *open(const order *order)
	{
		return new peer{ Same == same::rate ? Filter(order->items, order->p) :
						      Filter(order->bits), order->items };
	}

	static void fill(void *opaque, uint64_t first, uint64_t count)
	{
		static std::vector<std::string_view> items(MOST_LINES);
		uint64_t end = first + count;
		work work;

		while (ballast_next(&work, &first, end)) {
			for (size_t i = 0; i < work.lines; i++)
				items[i] = { work.bare + i * BALLAST_WIDTH, BALLAST_WIDTH };
			((peer *)opaque)->filter.insert(items.data(), items.data() + work.lines);
		}
	}

	static void add(void *opaque, const work *work)
	{
		bulk(opaque, work);
	}

	static void describe(void *opaque, result *result)
	{
		peer *self = (peer *)opaque;

		result->bytes = self->filter.capacity() / 8;
		result->predicted = Filter::fpr_for(self->items, self->filter.capacity());
	}

	static void close(void *opaque)
	{
		delete (peer *)opaque;
	}

	/* It has no claim, so that is a bulk question that inserts as it is answered. */
	static timing bulk(void *opaque, const work *work)
	{
		Filter &filter = ((peer *)opaque)->filter;
		double start = seconds();
		size_t hits = 0;
		auto count = [&](auto &, bool in) { hits += in; };
		auto claim = [&](auto &item, bool in) {
			hits += in;
			if (!in)
				filter.insert(item);
		};

		for_each_batch(work, [&](auto first, auto last) {
			if (work->op == '+')
				filter.insert(first, last);
			else if (work->op == '?')
				filter.may_contain(first, last, count);
			else
				filter.may_contain(first, last, claim);
		});
		return { start, seconds(), hits };
	}

	static timing single(void *opaque, const work *work)
	{
		Filter &filter = ((peer *)opaque)->filter;
		double start = seconds();
		const char *line, *end;
		size_t hits = 0;

		if (work->op == '+')
			for_each_line(line, end, work)
				filter.insert(std::string_view(line, end));
		else if (work->op == '?')
			for_each_line(line, end, work)
				hits += filter.may_contain({ line, end });
		else
			for_each_line(line, end, work)
				if (filter.may_contain({ line, end }))
					hits++;
				else
					filter.insert(std::string_view(line, end));
		return { start, seconds(), hits };
	}

	static constexpr store held = { open, fill, add, nullptr, describe, close };
};

#define BOOST_DOOR(match, layout, k, calls)			\
	{ "boost-" #match "-" #layout "x" #k "-" #calls,	\
	  &peer<layout<k>, same::match>::held, peer<layout<k>, same::match>::calls }

/*
 * At 1%, fast32<5>, fast32<7>, fast64<8> and block<uint64_t, 5> were slower. At 1e-9,
 * a k under 16 needs over twice our memory, and fast32<32> was slower.
 */
const door boost_doors[] = {
	BOOST_DOOR(memory, fast32, 8, bulk),
	BOOST_DOOR(memory, fast32, 8, single),
	BOOST_DOOR(rate, fast32, 8, bulk),
	BOOST_DOOR(rate, fast32, 8, single),
	BOOST_DOOR(rate, fast32, 16, bulk),
	BOOST_DOOR(rate, fast32, 24, bulk),
	BOOST_DOOR(rate, fast64, 24, bulk),
	BOOST_DOOR(rate, fast64, 24, single),
	{ }
};
#else
extern "C" {
#include "door.h"
}

const door boost_doors[] = { { } };
#endif
