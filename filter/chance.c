// SPDX-License-Identifier: GPL-2.0
/* Arithmetic on chances. It is all in integers, so every machine gets the same results. */
#include "chance.h"

/* @part / @whole, where @part is at most @whole. */
u64 bloom_chance(u64 part, u64 whole)
{
	return div64_u64(BLOOM_CERTAIN, whole) * part;
}

/* The chance that either of two independent events happens. ~a is the chance of "not a". */
u64 bloom_chance_either(u64 a, u64 b)
{
	return a + bloom_chance_of(b, ~a);
}

/* The chance that any of @count events happens, if @each is that of one. */
u64 bloom_chance_any(u64 each, u32 count)
{
	u64 any = 0;

	while (count--)
		any = bloom_chance_either(any, each);
	return any;
}

/*
 * The inverse of bloom_chance_any(), approached from below. For @any up to a quarter,
 * each step gains two bits or more.
 */
u64 bloom_chance_each(u64 any, u32 count)
{
	u64 each = 0;
	int step;

	for (step = 0; step < 16; step++)
		each += div_u64(any - min(any, bloom_chance_any(each, count)), count);
	return each;
}

/* The chance x for which either(@spent, x) is @total, or 0 if none is left. */
u64 bloom_chance_left(u64 total, u64 spent)
{
	if (spent >= total)
		return 0;
	return mul_u64_u64_shr(total - spent, div64_u64(BLOOM_CERTAIN, (~spent >> 32) + 1), 32);
}

/* Six significant digits, as printf's %g gives them. */
const char *bloom_chance_text(u64 chance, struct bloom_decimal *out)
{
	char digits[11];
	u32 value = 0;
	int zeros = -7, length;

	if (!chance)
		return "0";
	/* Take decimal digits off the fraction until there are seven significant ones. */
	for (; value < 1000000; chance *= 10, zeros++)
		value = value * 10 + mul_u64_u64_shr(chance, 10, 64);
	length = snprintf(digits, sizeof(digits), "%u", (value + 5) / 10);
	/* Zeros between the point and the first digit; rounding up may take one. */
	zeros -= length - 6;
	while (digits[length - 1] == '0')
		digits[--length] = '\0';

	if (zeros < 0)
		return "1";
	if (zeros < 4)
		snprintf(out->text, sizeof(out->text), "0.%.*s%.6s", zeros, "000", digits);
	else
		snprintf(out->text, sizeof(out->text), "%c%s%.5s%s%02u", digits[0],
			 length > 1 ? "." : "", digits + 1, "e-", (u8)(zeros + 1));
	return out->text;
}
