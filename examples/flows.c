// SPDX-License-Identifier: GPL-2.0
/*
 * Prints each flow that arrives at an interface, and again when the filter's window has passed.
 *
 *	bloomctl create flows n=1M p=1e-6 window=1h hash=siphash --bpf
 *	flows eth0
 *	bloomctl check -f flows 'udp 192.0.2.1:4000 > 192.0.2.2:53'
 */
#include <err.h>
#include <net/if.h>

#include "loader.h"

int main(int argc, char **argv)
{
	struct bpf_program *program;
	unsigned int interface;

	if (argc != 2)
		errx(2, "usage: flows INTERFACE");
	interface = if_nametoindex(argv[1]);
	if (!interface)
		err(2, "cannot find the interface %s", argv[1]);
	program = load_program("flows", "n=1M p=1e-6 window=1h hash=siphash");
	print_events(bpf_program__attach_xdp(program, interface));
	return 0;
}
