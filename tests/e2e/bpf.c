// SPDX-License-Identifier: GPL-2.0
/* The kfunc, through the example program. */
#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "harness.h"

static int program;

static int verdict(const char *source)
{
	uint8_t packet[64] = { [12] = 0x08, [14] = 0x45 };
	struct bpf_test_run_opts run = { sizeof(run), packet, NULL, sizeof(packet) };

	EQUAL(inet_pton(AF_INET, source, packet + 26), 1);
	EQUAL(bpf_prog_test_run_opts(program, &run), 0);
	return run.retval;
}

static struct bpf_object *attach(enum bpf_prog_type type, const char *path)
{
	struct bpf_object *object = bpf_object__open(path);
	struct bpf_program *only = bpf_object__next_program(object, NULL);

	CHECK(only && bpf_program__type(only) == type && !bpf_object__load(object));
	program = bpf_program__fd(only);
	return object;
}

/* The kernel frees a program, and lets go of the module, some time after its last close. */
static void detach(struct bpf_object *object)
{
	bpf_object__close(object);
	while (rmmod())
		usleep(10000);
}

static int create_blocklist(int fd, const char *words)
{
	EQUAL(control(fd, BLOOM_IOC_CREATE, "blocklist", words), 0);
	EQUAL(try_write_file("/dev/bloom-blocklist", "+192.0.2.7\n+255.255.255.255\n"), 0);
	return open("/dev/bloom-blocklist", O_RDWR);
}

/* While the phase stays even, the address is in the filter. */
static void send_packets(_Atomic int *phase, _Atomic int *dropped)
{
	int before, listed;

	while ((before = *phase) >= 0) {
		listed = verdict("192.0.2.7");
		CHECK(listed == XDP_DROP || before % 2 || before != *phase);
		EQUAL(verdict("192.0.2.8"), XDP_PASS);
		*dropped += listed == XDP_DROP;
	}
}

TEST(xdp_drops_listed_addresses)
{
	_Atomic int *phase = shared(2 * sizeof(*phase));
	struct bpf_object *object;
	int fd, list, i;

	insmod("");
	fd = device(O_RDONLY);
	object = attach(BPF_PROG_TYPE_XDP, "/blocklist.bpf.o");
	*phase = 1;
	IN_CHILD(send_packets(phase, phase + 1));
	for (i = 0; i < 10; i++) {
		EQUAL(verdict("192.0.2.7"), XDP_PASS);
		list = create_blocklist(fd, i < 5 ? "n=1000 p=1e-9" : "n=1000 kind=fingerprint");
		++*phase;
		EQUAL(send_blob(list, BLOOM_IOC_LOAD, "", save(list)), 0);
		EQUAL(verdict("255.255.255.255"), XDP_DROP);
		++*phase;
		if (i % 2)
			CHECK(!control(list, BLOOM_IOC_CLEAR, "", "") &&
			      verdict("192.0.2.7") == XDP_PASS);
		close(list);
		EQUAL(control(fd, BLOOM_IOC_REMOVE, "blocklist", ""), 0);
	}
	*phase = -1;
	reap_all();
	AT_MOST(1, phase[1]);
	close(fd);
	CHECK(rmmod() < 0);
	detach(object);
}

TEST(xdp_passes_an_address_that_is_taken_off_the_list)
{
	struct bpf_object *object;
	int fd = duplex(""), list = create_blocklist(fd, "n=1000 kind=fingerprint hash=siphash");

	object = attach(BPF_PROG_TYPE_XDP, "/blocklist.bpf.o");
	EQUAL(verdict("192.0.2.7"), XDP_DROP);
	PUT(list, "-192.0.2.7\n");
	EQUAL(verdict("192.0.2.7"), XDP_PASS);
	EQUAL(verdict("255.255.255.255"), XDP_DROP);
	/* While the list is being restored, no address counts as listed. */
	EQUAL(control(list, BLOOM_IOC_SUSPEND, "", ""), 0);
	EQUAL(verdict("192.0.2.7"), XDP_PASS);
	CHECK(!close(list) && !close(fd));
	detach(object);
}

static void build_blocklist(const char *addresses)
{
	FILE *list = popen("bloomctl build -F list.bloom p=1e-9 hash=siphash", "w");

	CHECK(list && fputs(addresses, list) >= 0 && !pclose(list));
}

TEST(xdp_drops_the_addresses_of_a_built_list)
{
	struct bpf_object *object;

	insmod("");
	build_blocklist("192.0.2.7\n255.255.255.255\n");
	EQUAL(system("bloomctl create blocklist --from list.bloom"), 0);
	object = attach(BPF_PROG_TYPE_XDP, "/blocklist.bpf.o");
	EQUAL(verdict("192.0.2.7"), XDP_DROP);
	EQUAL(verdict("192.0.2.8"), XDP_PASS);
	FAILS(try_write_file("/dev/bloom-blocklist", "+192.0.2.8\n"), EROFS);
	build_blocklist("192.0.2.8\n255.255.255.255\n");
	EQUAL(system("bloomctl load -f blocklist list.bloom"), 0);
	EQUAL(verdict("192.0.2.7"), XDP_PASS);
	EQUAL(verdict("192.0.2.8"), XDP_DROP);
	EQUAL(verdict("255.255.255.255"), XDP_DROP);
	detach(object);
}

TEST(xdp_drops_no_stranger_when_its_window_is_overfilled)
{
	struct bpf_object *object;
	int i, fd = duplex(""), list = create_blocklist(fd, "n=100 p=1e-9 window=1h");
	char address[16];

	object = attach(BPF_PROG_TYPE_XDP, "/blocklist.bpf.o");
	fill(list, '+', 0);
	for (i = 0; i < 256; i++) {
		sprintf(address, "198.51.100.%d", i);
		EQUAL(verdict(address), XDP_PASS);
	}
	CHECK(!close(list) && !close(fd));
	detach(object);
}

TEST(a_failed_lookup_is_refused)
{
	struct bpf_object *object;

	insmod("");
	object = attach(BPF_PROG_TYPE_XDP, "/unchecked.bpf.o");
	EQUAL(verdict("192.0.2.7"), XDP_PASS);
	detach(object);
}

TEST(tc_asks_for_packet_bytes)
{
	struct bpf_object *object;

	insmod("");
	object = attach(BPF_PROG_TYPE_SCHED_CLS, "/classifier.bpf.o");
	ASK("+abcd\n", "");
	EQUAL(verdict("97.98.99.100"), 1);
	EQUAL(verdict("97.98.99.101"), 0);
	detach(object);
}
