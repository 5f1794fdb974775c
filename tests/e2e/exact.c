// SPDX-License-Identifier: GPL-2.0
/*
 * Checks a filter against the exact set that follows from a ledger of calls.
 *
 * An item that was accepted is there, and is not won again, until the era changes or its window
 * has passed. One whose calls were all refused is not there, nor is one that has been deleted,
 * wiped or has expired. The filters have seeds, and rates at which no false positive is expected.
 */
#include <sys/prctl.h>

#include "exact.h"
#include "include/kbloom.h"

#define STEP		128	/* rounds */
#define GROUP		8	/* rounds in a batch of the bulk writer */
#define MOST_LETTERS	256
/* For the clocks of two CPUs, and for rounding. */
#define SLACK_MS	20

enum presence { ABSENT, PRESENT, UNKNOWN };

struct ledger *ledger;
struct tally tallies[WRITERS];
int exact, exact_also_refuses;

static uint32_t window_ms, checked_rounds;
static bool has_bulk_writer, has_mapped_reader, deletes;
static int letters = LETTERS;

static struct {
	_Atomic bool is_over;
	_Atomic uint32_t bulk_rounds;
	_Atomic long mapped_hits;
	/* The bulk writer's claim of item A. Those of its own items have the same stamps. */
	struct call bulk_calls[ROUNDS];
} *helpers;

int allow_bpf(int fd, uint32_t allowed)
{
	return ioctl(fd, BLOOM_IOC_SET_BPF, &allowed);
}

struct bloom_stats stats_at(int fd)
{
	struct bloom_stats stats;

	EQUAL(ioctl(fd, BLOOM_IOC_STATS, &stats), 0);
	return stats;
}

void exact_create(const char *words)
{
	int fd = device(O_RDONLY);

	EQUAL(control(fd, BLOOM_IOC_CREATE, LEDGER_FILTER, words), 0);
	close(fd);
	exact = open(EXACT_NODE, O_RDWR);
	EQUAL(allow_bpf(exact, 1), 0);
	window_ms = stats_at(exact).window * 1000;
	deletes = stats_at(exact).kind == BLOOM_KIND_FINGERPRINT;
	if (!helpers)
		helpers = shared(sizeof(*helpers));
}

void limit_memory(long more)
{
	char text[32];

	sprintf(text, "%.0f", statistic("used_bytes") + more);
	EQUAL(try_write_file(PARAMETERS "max_bytes", text), 0);
}

/* ---- The model ---- */

struct stamp exact_now(void)
{
	return (struct stamp){ LEDGER_READ(ledger->era), seconds() * 1000 };
}

/* Whether what was added at @then is sure to be remembered at @now. */
static bool lasts(struct stamp then, struct stamp now)
{
	if (then.era != now.era || then.era % 2)
		return false;
	return !window_ms || now.ms + SLACK_MS < then.ms + window_ms;
}

/* Whether it is sure to be forgotten. */
static bool is_forgotten(struct stamp then, struct stamp now)
{
	if (now.era >= then.era + then.era % 2 + 2)
		return true;
	return window_ms && now.ms > then.ms + window_ms * 3 / 2 + SLACK_MS;
}

static struct call *call_at(uint32_t round, enum ticket ticket)
{
	return &ledger->calls[round * TICKETS + ticket];
}

static bool has_succeeded(const struct call *call)
{
	return __atomic_load_n(&call->writer, __ATOMIC_ACQUIRE) && !call->result;
}

/* The finished calls that have put an item in: adds, and claims that won. Returns how many. */
static int adders_of(uint32_t round, int letter, struct call adders[3])
{
	struct call *bulk = &helpers->bulk_calls[round];
	int count = 0;

	if (letter >= LETTERS) {
		adders[0] = *bulk;
		return 1;
	}
	if (has_succeeded(call_at(round, 2 * letter)))
		adders[count++] = *call_at(round, 2 * letter);
	if (letter != ITEM_D && has_succeeded(call_at(round, 2 * letter + 1)))
		adders[count++] = *call_at(round, 2 * letter + 1);
	if (letter == ITEM_A && has_succeeded(bulk))
		adders[count++] = *bulk;
	return count;
}

/* What a question must find that took from @begin to @end. */
static enum presence presence_of(uint32_t round, int letter, struct stamp begin, struct stamp end)
{
	enum presence presence = ABSENT;
	struct call adders[3];
	int i, count = adders_of(round, letter, adders);

	if (letter == ITEM_D && deletes && round + DELETE_LAG < ledger->limit / TICKETS) {
		if (round + DELETE_LAG >= checked_rounds)
			return UNKNOWN;
		if (has_succeeded(call_at(round + DELETE_LAG, DELETE_D)))
			return ABSENT;
	}
	for (i = 0; i < count; i++) {
		if (lasts(adders[i].begin, end))
			return PRESENT;
		if (!is_forgotten(adders[i].end, begin))
			presence = UNKNOWN;
	}
	return presence;
}

static void check_result(const struct call *call, char op)
{
	struct tally *tally = &tallies[call->writer];
	bool is_steady = call->begin.era == call->end.era && !(call->begin.era % 2);

	if (call->result == -EBUSY)
		tally->busy++;
	else if (call->result == -EAGAIN)
		tally->again++;
	else if (exact_also_refuses && call->result == -exact_also_refuses)
		tally->others++;
	else if (call->result == -ENOENT || call->result == -EPERM)
		CHECK(!is_steady);
	else if (op == '@' && !call->result)
		tally->wins[call->cpu % 2]++;
	else if (op == '@')
		EQUAL(call->result, 1);
	else if (call->result != NO_CALL)
		EQUAL(call->result, op == '-' && !deletes ? -EOPNOTSUPP : 0);
}

static void check_round(uint32_t round)
{
	struct call adders[3];
	int ticket, letter, i, j;

	for (ticket = 0; ticket < TICKETS; ticket++) {
		check_result(call_at(round, ticket), op_of(ticket));
		/* An item that was seen has come from somewhere. */
		if (call_at(round, ticket)->result == 1)
			AT_MOST(1, adders_of(round, ticket / 2, adders));
	}
	if (has_bulk_writer) {
		check_result(&helpers->bulk_calls[round], '@');
		AT_MOST(1, adders_of(round, ITEM_A, adders));
	}
	/* Of two winners, one came after the other's item had gone. */
	for (letter = ITEM_A; letter <= ITEM_B; letter++)
		for (i = adders_of(round, letter, adders) - 1; i > 0; i--)
			for (j = 0; j < i; j++)
				CHECK(!lasts(adders[i].begin, adders[j].end) ||
				      !lasts(adders[j].begin, adders[i].end));
}

/* ---- Processes ---- */

static void batch(int fd, char op, const uint64_t *list, size_t count, uint8_t *bits)
{
	struct bloom_batch_args args = {
		.items = (uintptr_t)list, .items_size = count * sizeof(*list),
		.answers = (uintptr_t)bits, .answers_size = (count + 7) / 8,
		.op = op, .width = sizeof(*list),
	};

	EQUAL(ioctl(fd, BLOOM_IOC_BATCH, &args), 0);
	EQUAL(args.done, count);
}

static bool bit(const uint8_t *bits, size_t index)
{
	return bits[index / 8] >> index % 8 & 1;
}

void exact_begin_helper(void)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	close(exact);
}

bool exact_is_over(void)
{
	return helpers->is_over;
}

static void claim_group(int fd, uint32_t first)
{
	uint64_t list[GROUP * MOST_LETTERS];
	struct call call = { .begin = exact_now() };
	uint8_t bits[sizeof(list) / 64];
	int i, letter, count = 0;

	for (i = 0; i < GROUP; i++)
		list[count++] = item_of(first + i, ITEM_A);
	for (i = 0; i < GROUP; i++)
		for (letter = LETTERS; letter < letters; letter++)
			list[count++] = item_of(first + i, letter);
	batch(fd, '@', list, count, bits);
	call.end = exact_now();
	for (i = GROUP; i < count; i++)
		CHECK(!bit(bits, i));
	for (i = 0; i < GROUP; i++) {
		call.result = bit(bits, i);
		helpers->bulk_calls[first + i] = call;
		__atomic_store_n(&helpers->bulk_calls[first + i].writer, PROCESS, __ATOMIC_RELEASE);
	}
}

/*
 * It claims a group when the others are halfway through it, and until then keeps the lock busy.
 * As it tends to fall behind then, it does not wait in every other step.
 */
static void write_in_bulk(int fd)
{
	uint32_t round = helpers->bulk_rounds;

	if (round >= LEDGER_READ(ledger->limit) / TICKETS) {
		usleep(500);
	} else if (round / STEP % 2 || LEDGER_READ(ledger->next) / TICKETS >= round + GROUP / 2) {
		claim_group(fd, round);
		helpers->bulk_rounds += GROUP;
	} else {
		items(fd, '+', NULL, item_of(ROUNDS, 0), 64);
	}
}

void exact_start_bulk_writer(int own_items)
{
	int fd = open(EXACT_NODE, O_RDWR);

	has_bulk_writer = true;
	letters = LETTERS + own_items;
	EXACT_HELPER(write_in_bulk(fd));
	close(fd);
}

/* Half of the questions are for the latest items, which may be in a layer that is just as new. */
static void ask_mapping(struct kbloom *reader)
{
	uint32_t rounds = LEDGER_READ(ledger->next) / TICKETS + 1;
	uint32_t round = rounds - 1 - random() % (random() % 2 && rounds > 4 ? 4 : rounds);
	int letter = random() % ITEM_D, answer;
	uint64_t item = item_of(round, letter);
	struct call adders[3];

	if (round == ROUNDS || !adders_of(round, letter, adders))
		return;
	answer = kbloom_ask(reader, &item, sizeof(item));
	if (lasts(adders[0].begin, exact_now())) {
		EQUAL(answer, 1);
		helpers->mapped_hits++;
	}
}

static void read_mapping(void)
{
	static struct kbloom *reader;
	int i;

	if (!reader)
		reader = kbloom_open(LEDGER_FILTER);
	CHECK(reader);
	for (i = 0; i < 200; i++)
		ask_mapping(reader);
	usleep(1000);
}

void exact_start_mapped_reader(void)
{
	has_mapped_reader = true;
	EXACT_HELPER(read_mapping());
}

/* ---- The test's own steps ---- */

uint32_t exact_rounds(void)
{
	return checked_rounds;
}

void exact_allow(int rounds)
{
	CHECK(rounds % GROUP == 0 && ledger->limit / TICKETS + rounds <= ROUNDS);
	__sync_fetch_and_add(&ledger->limit, rounds * TICKETS);
}

/* A helper ends early only by failing. */
static void wait_a_little(void)
{
	AT_MOST(waitpid(-1, NULL, WNOHANG), 0);
	usleep(1000);
}

void exact_wait(void)
{
	uint32_t ticket, end = ledger->limit / TICKETS;

	for (ticket = ledger->limit; ticket-- > checked_rounds * TICKETS;)
		while (!__atomic_load_n(&ledger->calls[ticket].writer, __ATOMIC_ACQUIRE))
			wait_a_little();
	while (has_bulk_writer && helpers->bulk_rounds < end)
		wait_a_little();
	while (checked_rounds < end)
		check_round(checked_rounds++);
}

void exact_run(int rounds)
{
	int step = has_bulk_writer ? STEP : rounds;

	for (; rounds > 0; rounds -= step) {
		exact_allow(rounds < step ? rounds : step);
		exact_wait();
	}
}

void exact_run_through_epochs(int rounds)
{
	int i, steps = 16, slices = 8;
	long refusals;

	while (steps--) {
		uint32_t first = checked_rounds;

		for (i = 0; i < slices; i++) {
			exact_allow(rounds / 16 / slices);
			usleep(20000);
		}
		exact_wait();
		exact_verify(exact, first, checked_rounds, exact_now());
	}
	/* A window whose spare is not wiped refuses for good, and this would use up the rounds. */
	do {
		refusals = exact_refusals();
		exact_run(GROUP);
	} while (exact_refusals() - refusals >= GROUP * TICKETS / 2);
}

void exact_start(int rounds)
{
	exact_allow(rounds);
	while (LEDGER_READ(ledger->next) == checked_rounds * TICKETS)
		wait_a_little();
}

static void begin_wipe(int rounds)
{
	exact_start(rounds);
	__sync_fetch_and_add(&ledger->era, 1);
}

static void end_wipe(int rounds)
{
	uint32_t first = checked_rounds;

	__sync_fetch_and_add(&ledger->era, 1);
	exact_wait();
	exact_run(rounds);
	exact_verify(exact, first < STEP ? 0 : first - STEP, checked_rounds, exact_now());
}

void exact_clear(int rounds)
{
	begin_wipe(rounds / 2);
	EQUAL(control(exact, BLOOM_IOC_CLEAR, "", ""), 0);
	end_wipe(rounds / 2);
}

void exact_load(int rounds, struct blob empty)
{
	int to = control(exact, BLOOM_IOC_LOAD, "", "");

	EQUAL(write(to, empty.data, empty.size), empty.size);
	begin_wipe(rounds / 2);
	EQUAL(control(to, BLOOM_IOC_COMMIT, "", ""), 0);
	close(to);
	end_wipe(rounds / 2);
}

void exact_save(int rounds)
{
	uint32_t before = checked_rounds;
	struct stamp since = exact_now();
	struct blob blob;
	int copy;

	exact_start(rounds);
	blob = save(exact);
	EQUAL(send_blob(exact, BLOOM_IOC_CREATE_FROM, "copy", blob), 0);
	copy = open("/dev/bloom-copy", O_RDONLY);
	CHECK(!(stats_at(copy).flags & BLOOM_STATS_BPF));
	CHECK(exact_verify(copy, 0, before, since) || window_ms);
	close(copy);
	EQUAL(control(exact, BLOOM_IOC_REMOVE, "copy", ""), 0);
	free(blob.data);
	exact_wait();
}

long exact_verify(int fd, uint32_t first, uint32_t end, struct stamp since)
{
	static uint64_t list[STEP * MOST_LETTERS];
	static uint8_t bits[sizeof(list) / 64];
	long present = 0;

	for (; first < end; first += STEP) {
		int i, count = (end - first < STEP ? end - first : STEP) * letters;
		struct stamp now;

		for (i = 0; i < count; i++)
			list[i] = item_of(first + i / letters, i % letters);
		batch(fd, '?', list, count, bits);
		now = exact_now();
		for (i = 0; i < count; i++) {
			enum presence presence = presence_of(first + i / letters, i % letters,
							     since, now);

			if (presence != UNKNOWN && bit(bits, i) != presence) {
				CONTEXT("item %#lx", list[i]);
				EQUAL(bit(bits, i), presence);
			}
			present += presence == PRESENT;
		}
	}
	return present;
}

long exact_refusals(void)
{
	long count = 0;
	int writer;

	for (writer = 0; writer < WRITERS; writer++)
		count += tallies[writer].busy + tallies[writer].again;
	return count;
}

void exact_finish(void)
{
	/* On a slow machine, all that a window has held may be too old to be sure of. */
	while (has_mapped_reader && !helpers->mapped_hits)
		exact_run(GROUP);
	while (has_bulk_writer && !wins_of(PROCESS))
		exact_run(STEP);
	helpers->is_over = true;
	reap_all();
	CHECK(exact_verify(exact, 0, checked_rounds, exact_now()) || window_ms);
	EQUAL(stats_at(exact).refused, exact_refusals());
}

long wins_of(enum writer writer)
{
	return tallies[writer].wins[0] + tallies[writer].wins[1];
}

bool won_on_both_cpus(enum writer writer)
{
	return tallies[writer].wins[0] && tallies[writer].wins[1];
}
