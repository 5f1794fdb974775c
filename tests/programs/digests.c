// SPDX-License-Identifier: GPL-2.0
/* digests FIRST COUNT: print distinct lines of 40 hexadecimal digits. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static char *spell(char *to, uint32_t value)
{
	uint64_t digits = value;

	/* A nibble to a byte, then each to its letter. */
	digits = (digits | digits << 16) & 0x0000ffff0000ffff;
	digits = (digits | digits << 8) & 0x00ff00ff00ff00ff;
	digits = (digits | digits << 4) & 0x0f0f0f0f0f0f0f0f;
	digits += 0x3030303030303030 + ((digits + 0x0606060606060606) >> 4 &
					0x0101010101010101) * 39;
	return __builtin_memcpy(to, &digits, 8) + 8;
}

int main(int argc, char **argv)
{
	uint64_t i = strtoull(argv[1], NULL, 10), end = i + strtoull(argv[2], NULL, 10);
	static char text[41 << 14];

	while (i < end) {
		char *at = text;

		for (; i < end && at < text + sizeof(text); i++) {
			uint64_t state = i * 0x9e3779b97f4a7c15;
			int part;

			at = spell(at, state);
			for (part = 0; part < 4; part++, state = state * 0xd1342543de82ef95 + 1)
				at = spell(at, state >> 32);
			*at++ = '\n';
		}
		if (!fwrite(text, at - text, 1, stdout))
			return 1;
	}
	return 0;
}
