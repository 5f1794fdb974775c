// SPDX-License-Identifier: GPL-2.0
/* seal <SAMPLE >SEALED: seal a small snapshot of version 1, 2 or 3, and keep its version. */
#include <stdio.h>

#include "../library/seal.h"

int main(void)
{
	static uint8_t bytes[1 << 20];
	size_t size = fread(bytes, 1, sizeof(bytes), stdin);

	seal_snapshot(bytes, size);
	return fwrite(bytes, 1, size, stdout) != size;
}
