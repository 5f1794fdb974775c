// SPDX-License-Identifier: GPL-2.0
/*
 * The snapshot format: its header, checksums and tail, to bytes and back.
 * Nothing in a header is believed before its checksum has passed.
 */
#include "snapshot.h"

#define MAGIC		"\211BLOOM\r\n"
#define MAX_AGE		(1ULL << 62)

#define FLAG_GROW	0x1
#define FLAG_SEALED	0x2
/* From version 2 on. */
#define FLAG_P_STATED	0x4
#define FLAG_STRICT	0x8

/* All versions begin with this. */
struct head {
	u8 magic[8];
	__le32 version;
	__le32 layers;
	__le32 flags;
	__le16 hash;
	__le16 kind;
	__le64 seed;
	__le64 p;
	__le64 window;
	__le64 age;
	__le64 saved_at;
} __packed;

/* What a layer has only in a window. */
struct window_record {
	__le64 epoch;
	__le64 renewed[BLOOM_WINDOW_LAYERS - 1];
} __packed;

/* Up to version 3, the head is followed by one of these for each layer, and the checksum. */
struct old_record {
	__le32 blocks;
	__le32 k;
	__le64 n;
	struct window_record window;
} __packed;

/* A layer, from version 4 on. */
struct record {
	__le32 blocks;
	__le64 k_and_n;		/* k is the low byte */
} __packed;

/* The whole header, from version 4 on. */
struct sector {
	struct head head;
	__le64 changes;
	__le64 identity;
	__le64 boot;
	__le64 origin;
	u8 fold;
	u8 unused[23];
	union {
		struct record records[BLOOM_MAX_LAYERS];
		struct {
			struct record window_layers[BLOOM_WINDOW_LAYERS];
			struct window_record window[BLOOM_WINDOW_LAYERS];
		} __packed;
	};
	__le64 sum;
} __packed;

static_assert(sizeof(struct sector) == BLOOM_SECTOR);
static_assert(offsetof(struct head, flags) == BLOOM_FLAGS_OFFSET);

int bloom_snapshot_damaged(struct bloom_why *why, const char *how)
{
	return bloom_refuse(why, -EBADMSG, "the snapshot is damaged: %s", how);
}

/* The bytes that the header's checksum covers. It is stored right after them. */
static size_t summed_size(const struct bloom_header *header)
{
	if (header->version > 3)
		return offsetof(struct sector, sum);
	return sizeof(struct head) + header->state.count * sizeof(struct old_record);
}

static size_t header_size(const struct bloom_header *header)
{
	return header->version == 1 ? summed_size(header) + sizeof(__le64) : BLOOM_PART;
}

/* Work out where everything after the header lies, and the seed of its checksums. */
static void lay_out(struct bloom_header *header)
{
	/* From version 3 on there is a part after the header, for the writers of a file. */
	u64 offset = header_size(header) + (header->version > 2 ? BLOOM_PART : 0);
	u32 i, count = header->state.count;

	for (i = 0; i < count; i++) {
		header->offsets[i] = offset;
		offset += bloom_layer_size(header, i);
		header->sums[i] = offset;
		if (header->version > 2)
			offset += bloom_sums_size(header->state.layers[i].shape);
	}
	for (i = 0; header->version == 2 && i < count; i++) {
		header->sums[i] = offset;
		offset += bloom_shape_parts(header->state.layers[i].shape) * sizeof(__le64);
	}
	header->sum_offset = summed_size(header);
	header->seed = header->version > 2 ? header->state.sizing.key.seed : header->sum;
	header->tail_offset = offset + (header->version == 1 ? sizeof(__le64) : 0);
	header->size = header->tail_offset;
	if (header->version > 1 && !(header->use & BLOOM_IN_USE))
		header->size += (count + 1) * sizeof(__le64);
}

/*
 * Describe @table, which has no writer meanwhile. A state that lies in a file can come to
 * hold any bytes, so wherever the table has its own copy of a field, that one is used.
 */
void bloom_header_take(struct bloom_header *header, const struct bloom_table *table)
{
	/* Pairs with set_count(). */
	u32 i, count = smp_load_acquire(&table->count);

	/* A writer that cannot sleep may be at work. Each field is good whichever value it has. */
	data_race(memcpy(&header->state, table->state, sizeof(header->state)));
	header->state.sizing = table->sizing;
	header->state.count = count;
	for (i = 0; i < count; i++)
		header->state.layers[i].shape = table->layers[i].shape;
	if (table->sizing.window) {
		header->state.origin = table->origin;
		header->age = bloom_now() - table->origin;
		header->saved_at = ktime_get_real_ns();
	}
}

static void encode_head(const struct bloom_header *header, struct head *head)
{
	const struct bloom_sizing *sizing = &header->state.sizing;

	memcpy(head->magic, MAGIC, sizeof(head->magic));
	head->version = cpu_to_le32(header->version);
	head->layers = cpu_to_le32(header->state.count);
	head->flags = cpu_to_le32((sizing->grow ? FLAG_GROW : 0) |
				  (header->state.sealed ? FLAG_SEALED : 0) |
				  (sizing->p_stated ? FLAG_P_STATED : 0) |
				  (sizing->strict ? FLAG_STRICT : 0) |
				  (header->use & (BLOOM_IN_USE | BLOOM_REPLACED)));
	head->hash = cpu_to_le16(sizing->key.hash);
	head->kind = cpu_to_le16(sizing->kind);
	head->seed = cpu_to_le64(sizing->key.seed);
	head->p = cpu_to_le64(sizing->p);
	head->window = cpu_to_le64(sizing->window);
	head->age = cpu_to_le64(header->age);
	head->saved_at = cpu_to_le64(header->saved_at);
}

static void encode_window(const struct bloom_state *state, struct sector *sector)
{
	u32 i, j;

	sector->boot = cpu_to_le64(bloom_boot_id());
	if (sector->boot)
		sector->origin = cpu_to_le64(state->origin);
	for (i = 0; i < BLOOM_WINDOW_LAYERS; i++) {
		const struct bloom_record *layer = &state->layers[i];
		struct window_record *record = &sector->window[i];

		record->epoch = cpu_to_le64(atomic64_read(&layer->epoch));
		for (j = 0; j < ARRAY_SIZE(layer->renewed); j++)
			record->renewed[j] = cpu_to_le64(atomic64_read(&layer->renewed[j]));
	}
}

/* Fill BLOOM_SECTOR @bytes, and work out the rest of @header from its sizing and layers. */
void bloom_header_write(struct bloom_header *header, u8 *bytes)
{
	struct sector *sector = memset(bytes, 0, sizeof(*sector));
	u32 i;

	header->version = BLOOM_SNAPSHOT_VERSION;
	encode_head(header, &sector->head);
	sector->changes = cpu_to_le64(header->changes);
	sector->identity = cpu_to_le64(header->identity);
	sector->fold = header->state.sizing.fold;
	for (i = 0; i < header->state.count; i++) {
		const struct bloom_record *layer = &header->state.layers[i];

		sector->records[i].blocks = cpu_to_le32(layer->shape.blocks);
		sector->records[i].k_and_n = cpu_to_le64(layer->n << 8 | layer->shape.k);
	}
	if (header->state.sizing.window)
		encode_window(&header->state, sector);
	header->sum = xxh64(bytes, summed_size(header), 0);
	sector->sum = cpu_to_le64(header->sum);
	lay_out(header);
}

static void decode_window(struct bloom_record *layer, const struct window_record *record)
{
	u32 i;

	atomic64_set(&layer->epoch, le64_to_cpu(record->epoch));
	for (i = 0; i < ARRAY_SIZE(layer->renewed); i++)
		atomic64_set(&layer->renewed[i], le64_to_cpu(record->renewed[i]));
}

static void decode_old_layers(struct bloom_state *state, const struct old_record *records)
{
	u32 i;

	for (i = 0; i < state->count; i++) {
		struct bloom_record *layer = &state->layers[i];

		layer->shape.blocks = le32_to_cpu(records[i].blocks);
		layer->shape.k = le32_to_cpu(records[i].k);
		layer->n = le64_to_cpu(records[i].n);
		decode_window(layer, &records[i].window);
	}
}

static void decode_sector(struct bloom_header *header, const struct sector *sector)
{
	u32 i;

	header->changes = le64_to_cpu(sector->changes);
	header->identity = le64_to_cpu(sector->identity);
	header->state.sizing.fold = sector->fold;
	for (i = 0; i < header->state.count; i++) {
		struct bloom_record *layer = &header->state.layers[i];
		u64 k_and_n = le64_to_cpu(sector->records[i].k_and_n);

		layer->shape.blocks = le32_to_cpu(sector->records[i].blocks);
		layer->shape.k = (u8)k_and_n;
		layer->n = k_and_n >> 8;
		atomic64_set(&layer->epoch, i);
		if (sector->head.window && i < BLOOM_WINDOW_LAYERS)
			decode_window(layer, &sector->window[i]);
	}
}

/* Call this after decoding the layers: the sizing takes m, k and n from the first. */
static void decode_head(struct bloom_header *header, const struct head *head)
{
	struct bloom_sizing *sizing = &header->state.sizing;
	u32 flags = le32_to_cpu(head->flags);

	*sizing = (struct bloom_sizing){
		.k = header->state.layers[0].shape.k,
		.n = header->state.layers[0].n,
		.p = le64_to_cpu(head->p),
		.window = min_t(u64, le64_to_cpu(head->window), U32_MAX),
		.kind = le16_to_cpu(head->kind),
		.grow = flags & FLAG_GROW,
		/* In version 1, claims go on up to p, and adds for ever. */
		.p_stated = (flags & FLAG_P_STATED) || header->version == 1,
		.strict = flags & FLAG_STRICT,
		/* From decode_sector(). Older versions have none. */
		.fold = header->state.sizing.fold,
		.key = { le64_to_cpu(head->seed), le16_to_cpu(head->hash) },
	};
	sizing->m = bloom_shape_bits(header->state.layers[0].shape) * bloom_sizing_layers(sizing);
	header->state.sealed = !!(flags & FLAG_SEALED);
	header->use = flags & (BLOOM_IN_USE | BLOOM_UNMARKED | BLOOM_REPLACED);
	/* The writers of version 4 never wait for a mark to reach the disk. */
	if (header->version > 3 && (flags & BLOOM_IN_USE))
		header->use |= BLOOM_UNMARKED;
	header->age = le64_to_cpu(head->age);
	header->saved_at = le64_to_cpu(head->saved_at);
}

/* Returns the name of a field that no filter could have saved, or NULL. */
static const char *invalid_layer(const struct bloom_header *header, u32 index)
{
	const struct bloom_record *layer = &header->state.layers[index];
	const struct bloom_sizing *sizing = &header->state.sizing;
	const struct bloom_kind *kind = bloom_kinds[sizing->kind];
	const char *invalid = kind->invalid(sizing, layer->shape);
	u64 latest = index, epoch = atomic64_read(&layer->epoch);
	u64 bits = bloom_shape_bits(layer->shape);
	u32 i, epoch_index = epoch;	/* of the layer that this epoch belongs in */

	if (invalid)
		return invalid;
	if (sizing->window) {
		latest = div64_u64(header->age, bloom_epoch_length(sizing->window));
		div_u64_rem(epoch, BLOOM_WINDOW_LAYERS, &epoch_index);
	}
	if (sizing->window && layer->shape.blocks != header->state.layers[0].shape.blocks)
		return "size";
	if ((!layer->n && !bloom_kind_is_static(kind)) || layer->n > bits)
		return "n";
	if (epoch_index != index || epoch > latest)
		return "epoch";
	for (i = 0; i < ARRAY_SIZE(layer->renewed); i++)
		if ((u64)atomic64_read(&layer->renewed[i]) > (sizing->window ? bits : 0))
			return "count of renewed items";
	return NULL;
}

/* Returns the name of an impossible field among those that all versions have, or NULL. */
static const char *invalid_field(const struct bloom_header *header, u32 flags)
{
	u32 i, known = FLAG_GROW | FLAG_SEALED;
	const struct bloom_sizing *sizing = &header->state.sizing;
	const char *invalid = NULL;

	if (header->version > 1)
		known |= FLAG_P_STATED;
	if (header->version > 1 && sizing->p_stated)
		known |= FLAG_STRICT;
	if (header->version > 2)
		known |= BLOOM_IN_USE | BLOOM_REPLACED;
	if (header->version == 3 && (flags & BLOOM_IN_USE))
		known |= BLOOM_UNMARKED;
	if (sizing->key.hash >= BLOOM_HASHES)
		return "hash";
	if (sizing->kind >= BLOOM_KINDS ||
	    header->version < bloom_kinds[sizing->kind]->first_version)
		return "kind";
	if (flags & ~known)
		return "set of flags";
	if (sizing->p < BLOOM_MIN_P || sizing->p > BLOOM_MAX_P)
		return "p";
	if (sizing->window > BLOOM_MAX_WINDOW || (sizing->window && sizing->grow))
		return "window";
	if (header->age > MAX_AGE || (!sizing->window && (header->age || header->saved_at)))
		return "time";
	if (!sizing->grow && header->state.count != bloom_sizing_layers(sizing))
		return "number of layers";
	for (i = 0; i < header->state.count && !invalid; i++)
		invalid = invalid_layer(header, i);
	return invalid;
}

/*
 * Returns the name of an impossible field among those that version 4 added, or NULL.
 * Unused bytes must be 0, so that a later release can give them a meaning.
 */
static const char *invalid_sector(const struct bloom_header *header, const struct sector *sector)
{
	const u8 *unused = (const u8 *)&sector->records[header->state.count];

	if (header->state.sizing.window)
		unused = (const u8 *)&sector->window[BLOOM_WINDOW_LAYERS];
	else if (sector->boot || sector->origin)
		return "time";
	if (header->changes > BLOOM_MAX_CHANGES)
		return "count of changes";
	if (sector->fold >= BLOOM_FOLDS)
		return "fold";
	if (memchr_inv(sector->unused, 0, sizeof(sector->unused)) ||
	    memchr_inv(unused, 0, (const u8 *)&sector->sum - unused))
		return "value in its unused bytes";
	return NULL;
}

/* A window's origin, taking the time since the save from the wall clock unless that went back. */
static u64 origin_by_wall_clock(const struct bloom_header *header)
{
	u64 all_expired = BLOOM_WINDOW_LAYERS * bloom_epoch_length(header->state.sizing.window);
	u64 now = ktime_get_real_ns();
	u64 passed = now > header->saved_at ? now - header->saved_at : 0;

	return bloom_now() - header->age - min(passed, all_expired);
}

/* A window's origin. In the boot that saved it, trust the boot clock, which nobody can set. */
static u64 origin_of(const struct bloom_header *header, const struct sector *sector)
{
	u64 origin, age;

	if (header->version < 4 || !sector->boot || le64_to_cpu(sector->boot) != bloom_boot_id())
		return origin_by_wall_clock(header);
	origin = le64_to_cpu(sector->origin);
	age = bloom_now() - origin;
	return age >= header->age && age <= MAX_AGE ? origin : origin_by_wall_clock(header);
}

static bool matches_sum(const struct bloom_header *header, const u8 *bytes)
{
	size_t summed = summed_size(header), end = summed + sizeof(__le64);

	if (header->sum != xxh64(bytes, summed, 0))
		return false;
	/* A file that is being converted in place still has the rest of its old header. */
	if (header->version > 3 && (bytes[BLOOM_FLAGS_OFFSET] & BLOOM_IN_USE))
		return true;
	return !memchr_inv(bytes + end, 0, header_size(header) - end);
}

/*
 * Read a header from the first @size @bytes of a snapshot. Returns 0, an error,
 * or a number of bytes, at most BLOOM_PART, that it needs to get further.
 */
int bloom_header_read(struct bloom_header *header, const u8 *bytes, size_t size,
		      struct bloom_why *why)
{
	const struct sector *sector = (const struct sector *)bytes;
	const struct head *head = &sector->head;
	const char *invalid;

	memset(header, 0, sizeof(*header));
	if (memcmp(bytes, MAGIC, min(size, sizeof(head->magic))))
		return bloom_refuse(why, -EBADMSG, "this is not a bloom snapshot");
	if (size < sizeof(*head))
		return sizeof(*head);
	header->version = le32_to_cpu(head->version);
	header->state.count = le32_to_cpu(head->layers);
	if (!header->version || header->version > BLOOM_SNAPSHOT_VERSION)
		return bloom_refuse(why, -EPROTONOSUPPORT,
				    "the snapshot is of version %u, and this release reads versions 1 to %u",
				    header->version, BLOOM_SNAPSHOT_VERSION);
	if (!header->state.count || header->state.count > BLOOM_MAX_LAYERS)
		return bloom_snapshot_damaged(why, "its number of layers is impossible");
	if (size < header_size(header))
		return header_size(header);

	header->sum = get_unaligned_le64(bytes + summed_size(header));
	if (!matches_sum(header, bytes))
		return bloom_snapshot_damaged(why, "its header does not match its checksum");
	if (header->version > 3)
		decode_sector(header, sector);
	else
		decode_old_layers(&header->state, (const void *)(bytes + sizeof(*head)));
	decode_head(header, head);
	invalid = invalid_field(header, le32_to_cpu(head->flags));
	if (!invalid && header->version > 3)
		invalid = invalid_sector(header, sector);
	if (invalid)
		return bloom_refuse(why, -EBADMSG, "the snapshot's header has an impossible %s",
				    invalid);
	header->state.origin = origin_of(header, sector);
	lay_out(header);
	return 0;
}

/* The error for a snapshot of @size bytes, of which bloom_header_read() needs more. */
int bloom_header_cut_short(u64 size, struct bloom_why *why)
{
	return bloom_refuse(why, -EBADMSG,
			    "the snapshot is cut short in its header, after %llu bytes", size);
}

int bloom_header_check_size(const struct bloom_header *header, u64 size, struct bloom_why *why)
{
	if (size < header->size)
		return bloom_refuse(why, -EBADMSG,
				    "the snapshot is cut short: it has %llu of its %llu bytes",
				    size, header->size);
	if (size > header->size && !(header->use & BLOOM_IN_USE))
		return bloom_snapshot_damaged(why, "it goes on after its end");
	return 0;
}

/* Seeding with @offset makes a misplaced part fail. From version 3 on, 0 is never a checksum. */
__le64 bloom_part_sum(u32 version, u64 seed, u64 offset, const void *part)
{
	u64 sum = xxh64(part, BLOOM_PART, seed + offset);

	return cpu_to_le64(!sum && version > 2 ? 1 : sum);
}

/* The tail has each layer's load, which a save knows only once it has copied the blocks. */
void bloom_tail_write(const struct bloom_header *header, const u64 *loads, u8 *bytes)
{
	size_t i, size = header->state.count * sizeof(__le64);

	for (i = 0; i < header->state.count; i++)
		put_unaligned_le64(loads[i], bytes + i * sizeof(__le64));
	put_unaligned_le64(xxh64(bytes, size, header->seed), bytes + size);
}

int bloom_tail_read(const struct bloom_header *header, const u8 *bytes, u64 *loads,
		    struct bloom_why *why)
{
	size_t i, size = header->state.count * sizeof(__le64);
	u32 max_block_load = bloom_kinds[header->state.sizing.kind]->max_block_load;

	if (get_unaligned_le64(bytes + size) != xxh64(bytes, size, header->seed))
		return bloom_snapshot_damaged(why, "its tail does not match its checksum");
	for (i = 0; i < header->state.count; i++) {
		loads[i] = get_unaligned_le64(bytes + i * sizeof(__le64));
		if (loads[i] > (u64)header->state.layers[i].shape.blocks * max_block_load)
			return bloom_snapshot_damaged(why, "its tail has an impossible load");
	}
	return 0;
}
