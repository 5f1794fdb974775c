/* SPDX-License-Identifier: GPL-2.0 */
/* Sealing a snapshot of version 1, 2 or 3 by its format alone, as the library would convert it. */
#ifndef SEAL_H
#define SEAL_H

#include <endian.h>
#include <stdint.h>
#include <string.h>
#include <xxhash.h>

#define SEAL_PART	4096

static inline void put_sum(uint8_t *at, uint64_t sum)
{
	sum = htole64(sum);
	memcpy(at, &sum, sizeof(sum));
}

/* Its last sum covers all but the header's. */
static inline void renew_sum_of_version_1(uint8_t *bytes, size_t size, size_t header_size)
{
	XXH64_state_t *state = XXH64_createState();

	XXH64_reset(state, 0);
	XXH64_update(state, bytes, header_size);
	XXH64_update(state, bytes + header_size + 8, size - header_size - 16);
	put_sum(bytes + size - 8, XXH64_digest(state));
	XXH64_freeState(state);
}

/* All its sums are seeded with the header's. */
static inline void renew_sums_of_version_2(uint8_t *bytes, size_t size, size_t layers,
					   uint64_t seed)
{
	size_t tail = size - 8 * layers - 8, parts = (tail - SEAL_PART) / (SEAL_PART + 8);
	uint8_t *sums = bytes + tail - 8 * parts;

	for (size_t i = 0; i < parts; i++) {
		size_t offset = (i + 1) * SEAL_PART;

		put_sum(sums + 8 * i, XXH64(bytes + offset, SEAL_PART, seed + offset));
	}
	put_sum(bytes + size - 8, XXH64(bytes + tail, 8 * layers, seed));
}

static inline void seal_snapshot(uint8_t *bytes, size_t size)
{
	size_t version = bytes[8], layers = bytes[12], header_size = 64 + 40 * layers;
	uint8_t *flags = bytes + 16;
	uint64_t header_sum;

	*flags |= 2;
	header_sum = XXH64(bytes, header_size, 0);
	put_sum(bytes + header_size, header_sum);
	if (version == 1)
		renew_sum_of_version_1(bytes, size, header_size);
	if (version == 2)
		renew_sums_of_version_2(bytes, size, layers, header_sum);
}

#endif /* SEAL_H */
