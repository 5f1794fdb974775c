// SPDX-License-Identifier: GPL-2.0
/*
 * BPF programs that add, claim and delete: tests/programs/writers.bpf.c.
 * The tests named xdp_ use only hooks that a module can serve on 6.1.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sched.h>

#include "exact.h"

#define WORKER_CPUS	"/sys/devices/virtual/workqueue/cpumask"

static struct bpf_object *object;
static struct request *request;
static struct bpf_link *links[4];
static int link_count;
static long more_memory = 64 * MIB;

static void *map(const char *name, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_object__find_map_fd_by_name(object, name), 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

/* Load the programs whose @names are given, each followed by a space. */
static void load(const char *names)
{
	struct bpf_program *program;
	char name[32];

	object = bpf_object__open("/writers.bpf.o");
	CHECK(object);
	bpf_object__for_each_program(program, object) {
		snprintf(name, sizeof(name), "%s ", bpf_program__name(program));
		bpf_program__set_autoload(program, strstr(names, name));
	}
	EQUAL(bpf_object__load(object), 0);
	ledger = map("ledgers", sizeof(*ledger));
	request = map("requests", sizeof(*request));
}

static struct bpf_program *program(const char *name)
{
	return bpf_object__find_program_by_name(object, name);
}

static void keep(struct bpf_link *link)
{
	CHECK(link);
	links[link_count++] = link;
}

/* The kernel frees a program, and lets go of the module, some time after its last close. */
static void unload(void)
{
	FAILS(rmmod(), EWOULDBLOCK);
	while (link_count)
		bpf_link__destroy(links[--link_count]);
	bpf_object__close(object);
	while (rmmod())
		usleep(10000);
}

static int run(const char *name, int times)
{
	uint8_t packet[64] = { };
	struct bpf_test_run_opts options = {
		sizeof(options), packet, NULL, sizeof(packet), .repeat = times,
	};

	EQUAL(bpf_prog_test_run_opts(bpf_program__fd(program(name)), &options), 0);
	return options.retval;
}

static void stay_on(int cpu)
{
	static cpu_set_t cpus;

	if (CPU_ISSET(cpu, &cpus))
		return;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	EQUAL(sched_setaffinity(0, sizeof(cpus), &cpus), 0);
}

/* ---- Against an exact set ---- */

static void send_packets(int cpu)
{
	stay_on(cpu);
	if (LEDGER_READ(ledger->next) < LEDGER_READ(ledger->limit))
		run("on_packet", 1);
	else
		usleep(500);
}

static void begin(const char *words, const char *programs)
{
	insmod("");
	limit_memory(more_memory);
	exact_create(words);
	load(programs);
	EXACT_HELPER(send_packets(0));
	EXACT_HELPER(send_packets(1));
}

static void finish(void)
{
	while (!won_on_both_cpus(XDP))
		exact_run(128);
	exact_finish();
	close(exact);
	unload();
}

/* A process is quicker, but stops before it would prepare the spare: with room for 64 Ki items. */
TEST(grows_ahead_of_need)
{
	uint64_t item = item_of(ROUNDS, 0);

	begin("n=100k kind=fingerprint seed=1", "on_packet ");
	for (; stats_at(exact).room > 70000; item += 1000)
		items(exact, '+', NULL, item, 1000);
	while (stats_at(exact).layers < 2)
		exact_run(1024);
	finish();
}

/* The worker has to share a CPU with a real-time task that does not sleep. */
TEST(is_refused_while_it_outruns_growth)
{
	insmod("");
	limit_memory(SMALL_LAYERS);
	exact_create("n=100 p=1e-9 seed=1");
	load("on_packet ");
	stay_on(0);
	EQUAL(try_write_file(WORKER_CPUS, "1"), 0);
	EQUAL(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }), 0);
	while (!tallies[XDP].again) {
		exact_allow(64);
		while (ledger->next < ledger->limit)
			run("on_packet", 1);
		exact_wait();
	}
	EQUAL(sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ }), 0);
	EQUAL(try_write_file(WORKER_CPUS, "3"), 0);
	EXACT_HELPER(send_packets(1));
	finish();
}

/* Short of memory, growth adds small layers, and so many. */
static void grow_by_small_layers(const char *words, bool beside_a_process)
{
	more_memory = SMALL_LAYERS;
	begin(words, "on_packet ");
	if (beside_a_process)
		exact_start_bulk_writer(4);
	exact_start_mapped_reader();
	while (stats_at(exact).layers < 5)
		exact_run(256);
	exact_run(128);
	finish();
}

TEST(xdp_grows_bits_with_no_process)
{
	grow_by_small_layers("n=500 p=1e-9 seed=1", false);
}

TEST(grows_fingerprints_with_no_process)
{
	grow_by_small_layers("n=500 kind=fingerprint seed=2", false);
}

TEST(grows_bits_beside_a_process)
{
	grow_by_small_layers("n=500 p=1e-9 seed=3", true);
}

TEST(xdp_grows_fingerprints_beside_a_process)
{
	grow_by_small_layers("n=500 kind=fingerprint seed=4", true);
}

TEST(xdp_moves_a_window_of_bits_with_no_process)
{
	begin("n=20k p=1e-9 window=1s seed=5", "on_packet ");
	exact_start_mapped_reader();
	exact_run_through_epochs(2048);
	finish();
}

TEST(moves_a_window_of_fingerprints_beside_a_process)
{
	begin("n=20k kind=fingerprint window=1s seed=6", "on_packet ");
	exact_start_bulk_writer(4);
	exact_start_mapped_reader();
	exact_run_through_epochs(2048);
	finish();
}

static struct blob snapshot_of(const char *words, uint64_t first, uint64_t count)
{
	struct blob blob;
	int fd;

	EQUAL(control(exact, BLOOM_IOC_CREATE, "other", words), 0);
	fd = open("/dev/bloom-other", O_RDWR);
	items(fd, '+', NULL, first, count);
	blob = save(fd);
	close(fd);
	EQUAL(control(exact, BLOOM_IOC_REMOVE, "other", ""), 0);
	return blob;
}

/* Each load brings another key or another shape than the programs have just hashed for. */
TEST(xdp_meets_clears_and_loads)
{
	static const char * const sizings[] = {
		"n=100 p=1e-9 seed=8", "n=20k p=1e-9 window=1h seed=9",
		"n=100 p=1e-9 hash=siphash seed=10", "n=20k p=1e-9 grow=0 seed=11",
	};
	int i;

	begin("n=100 p=1e-9 seed=7", "on_packet ");
	exact_start_bulk_writer(2);
	exact_start_mapped_reader();
	for (i = 0; i < ARRAY_SIZE(sizings); i++) {
		exact_clear(256);
		exact_load(256, snapshot_of(sizings[i], 0, 0));
		CHECK(stats_at(exact).flags & BLOOM_STATS_BPF);
	}
	finish();
}

static void merge_and_save(const char *words)
{
	uint64_t first = item_of(2 * ROUNDS, 0);
	int i;

	begin(words, "on_packet ");
	exact_start_bulk_writer(2);
	exact_start_mapped_reader();
	for (i = 0; i < 3 || !tallies[XDP].busy; i++) {
		struct blob part = snapshot_of(words, first + i % 3 * 1000, 1000);
		int to = control(exact, BLOOM_IOC_MERGE, "", "");

		EQUAL(write(to, part.data, part.size), part.size);
		exact_start(256);
		EQUAL(control(to, BLOOM_IOC_COMMIT, "", ""), 0);
		close(to);
		free(part.data);
		exact_wait();
	}
	exact_save(256);
	EQUAL(items(exact, '?', NULL, first, 3000), 3000);
	finish();
}

TEST(meets_merges_and_saves_of_bits)
{
	merge_and_save("n=500k p=1e-9 grow=0 seed=12");
}

TEST(meets_merges_and_saves_of_fingerprints)
{
	merge_and_save("n=500k kind=fingerprint grow=0 seed=13");
}

TEST(is_allowed_and_forbidden_beside_a_process)
{
	int i;

	begin("n=1000 p=1e-9 seed=14", "on_packet ");
	exact_also_refuses = EPERM;
	exact_start_bulk_writer(4);
	exact_start_mapped_reader();
	for (i = 0; i < 8; i++) {
		exact_start(256);
		EQUAL(allow_bpf(exact, 0), 0);
		usleep(1000);
		EQUAL(allow_bpf(exact, 1), 0);
		exact_wait();
	}
	exact_run(128);
	finish();
}

/* Programs hold no filter. Each one is removed while they write to it. */
TEST(xdp_outlives_its_filter)
{
	int i, fd;

	begin("n=100 p=1e-9 seed=15", "on_packet ");
	fd = device(O_RDONLY);
	for (i = 0; i < 6; i++) {
		exact_run(256);
		AT_MOST(1, exact_verify(exact, 0, exact_rounds(), exact_now()));
		close(exact);
		exact_start(256);
		__sync_fetch_and_add(&ledger->era, 1);
		EQUAL(control(fd, BLOOM_IOC_REMOVE, LEDGER_FILTER, ""), 0);
		exact_wait();
		exact_create(i % 2 ? "n=100 p=1e-9 seed=16" : "n=10k p=1e-9 window=1h seed=17");
		__sync_fetch_and_add(&ledger->era, 1);
	}
	close(fd);
	/* The last filter has counted only its own refusals. */
	memset(tallies, 0, sizeof(tallies));
	finish();
}

static void trace_our_own_functions(const char *words)
{
	begin(words, "on_packet under_lock under_mutex on_kprobe ");
	keep(bpf_program__attach(program("under_lock")));
	keep(bpf_program__attach(program("under_mutex")));
	keep(bpf_program__attach(program("on_kprobe")));
	exact_start_bulk_writer(4);
	exact_run(512);
	while (!tallies[UNDER_LOCK].busy || !tallies[KPROBE].busy || !wins_of(UNDER_MUTEX))
		exact_run(128);
	EQUAL(wins_of(UNDER_LOCK), 0);
	EQUAL(wins_of(KPROBE), 0);
	AT_MOST(2, stats_at(exact).layers);
	finish();
}

TEST(traces_the_writers_of_bits)
{
	trace_our_own_functions("n=500 p=1e-9 seed=18");
}

TEST(traces_the_writers_of_fingerprints)
{
	trace_our_own_functions("n=500 kind=fingerprint seed=19");
}

TEST(writes_from_a_perf_event)
{
	struct perf_event_attr event = {
		.type = PERF_TYPE_SOFTWARE, .size = sizeof(event),
		.config = PERF_COUNT_SW_CPU_CLOCK, .sample_period = 200000,
	};
	int cpu;

	begin("n=1000 kind=fingerprint seed=20", "on_packet on_perf_event ");
	for (cpu = 0; cpu < 2; cpu++) {
		int fd = syscall(SYS_perf_event_open, &event, -1, cpu, -1, 0);

		keep(bpf_program__attach_perf_event(program("on_perf_event"), fd));
	}
	exact_start_bulk_writer(4);
	exact_run(512);
	while (!won_on_both_cpus(PERF_EVENT))
		exact_run(128);
	finish();
}

/* ---- One call at a time ---- */

static int call_by(const char *program, char op, const char *name, uint32_t size)
{
	snprintf(request->name, sizeof(request->name), "%s", name);
	request->op = op;
	request->size = size;
	return run(program, 1);
}

static int call(char op, const char *name, const char *item)
{
	memcpy(request->item, item, strlen(item));
	return call_by("request", op, name, strlen(item));
}

/* Each of @ops gives @error, and that is neither a change nor counted as a refusal. */
static void all_fail(int fd, const char *ops, const char *name, const char *item, int error)
{
	struct bloom_stats before = stats_at(fd), after;

	for (; *ops; ops++) {
		CONTEXT("%c%.10s", *ops, item);
		EQUAL(call(*ops, name, item), -error);
	}
	after = stats_at(fd);
	CHECK(after.changes == before.changes && after.adds == before.adds && !after.refused);
}

TEST(xdp_is_told_why_it_may_not_write)
{
	int fd = duplex("n=1000 kind=fingerprint");

	load("request ");
	PUT(fd, "+old\n");
	all_fail(fd, "+@-", "", "old", EPERM);
	EQUAL(call('?', "", "old"), 1);
	FAILS(allow_bpf(fd, 2), EINVAL);
	BY_CHILD(become(1001); FAILS(allow_bpf(fd, 1), EPERM));
	EQUAL(allow_bpf(fd, 1), 0);
	all_fail(fd, "+@-?", "missing", "old", ENOENT);
	all_fail(fd, "+@-?", "", repeat("x", BLOOM_MAX_ITEM + 1), EMSGSIZE);
	EQUAL(call('@', "", repeat("x", BLOOM_MAX_ITEM)), 0);
	EQUAL(call('@', "", repeat("x", BLOOM_MAX_ITEM)), 1);

	EQUAL(control(fd, BLOOM_IOC_SEAL, "", ""), 0);
	all_fail(fd, "+@-", "", "old", EROFS);
	all_fail(fd, "+@-", "", "new", EROFS);
	EQUAL(control(fd, BLOOM_IOC_UNSEAL, "", ""), 0);
	EQUAL(control(fd, BLOOM_IOC_SUSPEND, "", ""), 0);
	all_fail(fd, "+@-?", "", "old", ENOMEDIUM);
	EQUAL(control(fd, BLOOM_IOC_RESUME, "", ""), 0);

	CHECK(!call('@', "", "new") && !call('+', "", "added") && !call('-', "", "old"));
	ASK("?new\n?added\n?old\n", "1\n1\n0\n");
	EQUAL(allow_bpf(fd, 0), 0);
	all_fail(fd, "+@-", "", "new", EPERM);
	close(fd);
	unload();
}

TEST(xdp_may_only_ask_a_static_filter)
{
	int fd = duplex("n=1000 kind=fingerprint bpf=1");

	load("request ");
	EQUAL(system("echo old | bloomctl build -F list p=1e-9 && bloomctl load ./list"), 0);
	all_fail(fd, "+@-", "", "old", EROFS);
	all_fail(fd, "+@-", "", "new", EROFS);
	CHECK(call('?', "", "old") == 1 && !call('?', "", "new"));
	EQUAL(read_number(PARAMETERS "used_bytes"), stats_at(fd).bytes);
	close(fd);
	unload();
}

TEST(xdp_is_refused_null_and_a_delete_of_bits)
{
	int fd = duplex("n=1000 p=1e-9 bpf=1");
	const char *op;

	load("request request_null ");
	for (op = "+@-?"; *op; op++) {
		EQUAL(call_by("request_null", *op, "", 0), -EINVAL);
		EQUAL(call_by("request_null", *op, "", 8), -EINVAL);
	}
	EQUAL(stats_at(fd).bits_set, 0);
	EQUAL(call('+', "", "old"), 0);
	all_fail(fd, "-", "", "old", EOPNOTSUPP);
	close(fd);
	unload();
}

TEST(xdp_fills_a_filter_that_cannot_grow)
{
	static const char * const sizings[] = {
		"n=500 p=1e-9 grow=0 seed=1", "n=500 kind=fingerprint grow=0 seed=1",
		"n=500 p=1e-9 window=1h seed=1",
	};
	int i, taken, result, tries, fd = duplex("bpf=1");
	char item[16];

	load("request ");
	for (i = 0; i < ARRAY_SIZE(sizings); i++) {
		EQUAL(control(fd, BLOOM_IOC_RESIZE, "", sizings[i]), 0);
		for (taken = 0; taken < 100000; taken++) {
			sprintf(item, "%d", taken);
			result = call('@', "", item);
			if (result)
				break;
		}
		EQUAL(result, -ENOSPC);
		AT_MOST(500, taken);
		for (tries = 0; !log_count("is full"); tries++)
			CHECK(tries < 500 && !usleep(10000));
		all_fail(fd, "+@", "", item, ENOSPC);
		EQUAL(items(fd, '?', "%lu", 0, taken + 1), taken);
		CHECK(stats_at(fd).flags & BLOOM_STATS_FULL);
	}
	close(fd);
	unload();
}

TEST(xdp_ends_a_turn_only_by_a_change)
{
	int fd = duplex("n=1000 kind=fingerprint bpf=1");
	const char *op;

	load("request ");
	PUT(fd, "+old\n");
	begin_turn(fd);
	CHECK(call('@', "", "old") == 1 && !call('+', "", "old") && !call('-', "", "absent"));
	END_TURN(fd);
	for (op = "@-+"; *op; op++) {
		begin_turn(fd);
		EQUAL(call(*op, "", "new"), 0);
		FAILS(ioctl(fd, BLOOM_IOC_END_TURN), ETIMEDOUT);
	}
	begin_turn(fd);
	END_TURN(fd);
	close(fd);
	unload();
}

static uint32_t layers_shown(int fd, const uint32_t *generation, struct bloom_layout *layout)
{
	if (*generation != layout->generation)
		EQUAL(ioctl(fd, BLOOM_IOC_LAYOUT, layout), 0);
	return layout->count;
}

/* The spare may come at any point of a call that has found the filter full. */
TEST(shows_mappings_a_layer_for_which_memory_was_short)
{
	int i, fd = duplex("n=100 p=1e-9 seed=1 bpf=1");
	uint32_t *generation = mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0);
	struct bloom_layout layout = { };

	load("request dawdle ");
	keep(bpf_program__attach(program("dawdle")));
	stay_on(0);
	EQUAL(try_write_file(WORKER_CPUS, "2"), 0);
	for (i = 0; i < 16; i++) {
		limit_memory(1 - statistic("used_bytes"));
		EQUAL(control(fd, BLOOM_IOC_CLEAR, "", ""), 0);
		fill(fd, '+', 0);
		EQUAL(call('@', "", "new"), -ENOSPC);
		EQUAL(layers_shown(fd, generation, &layout), 1);
		limit_memory(SMALL_LAYERS);
		while (run("request", 20) < 0)
			;
		EQUAL(layers_shown(fd, generation, &layout), 2);
	}
	EQUAL(try_write_file(WORKER_CPUS, "3"), 0);
	CHECK(!munmap(generation, 4096) && !close(fd));
	unload();
}
