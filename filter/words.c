// SPDX-License-Identifier: GPL-2.0
/* Numbers and names as users type them, and the sentence that they get with an error. */
#include "words.h"

/* Returns @err. */
int bloom_refuse(struct bloom_why *why, int err, const char *fmt, ...)
{
	va_list args;

	if (!why)
		return err;
	va_start(args, fmt);
	vsnprintf(why->text, sizeof(why->text), fmt, args);
	va_end(args);
	return err;
}

struct unit {
	const char *suffix;
	u64 factor;
	int exponent;
};

static const struct unit count_units[] = {
	{ "", 1 }, { "k", 1, 3 }, { "K", 1, 3 }, { "M", 1, 6 }, { "G", 1, 9 }, { "T", 1, 12 },
	{ "Ki", 1ULL << 10 }, { "Mi", 1ULL << 20 }, { "Gi", 1ULL << 30 }, { "Ti", 1ULL << 40 },
	{ }
};

static const struct unit time_units[] = {
	{ "", 1 }, { "s", 1 }, { "m", 60 }, { "h", 60 * 60 }, { "d", 24 * 60 * 60 }, { }
};

static const struct unit rate_units[] = { { "", 1 }, { "%", 1, -2 }, { } };

/* digits * 10^exponent */
struct number {
	u64 digits;
	int exponent;
};

static bool append_digit(u64 *digits, u64 digit)
{
	return !check_mul_overflow(*digits, (u64)10, digits) &&
	       !check_add_overflow(*digits, digit, digits);
}

/* Returns 0, -EINVAL for junk, or -ERANGE for more digits than a u64 holds. */
static int parse_number(const char *text, const struct unit *unit, struct number *number)
{
	bool point = false, any = false, fits = true;

	*number = (struct number){ };
	for (; isdigit(*text) || (*text == '.' && !point); text++) {
		if (*text == '.') {
			point = true;
			continue;
		}
		any = true;
		if (!append_digit(&number->digits, *text - '0'))
			fits = false;
		if (point)
			number->exponent--;
	}
	if (*text == 'e' || *text == 'E') {
		int sign = text[1] == '-' ? -1 : 1, exponent = 0;

		text++;
		if (*text == '-' || *text == '+')
			text++;
		if (!isdigit(*text))
			return -EINVAL;
		for (; isdigit(*text); text++)
			exponent = min(exponent * 10 + *text - '0', 9999);
		number->exponent += sign * exponent;
	}
	while (unit->suffix && !sysfs_streq(text, unit->suffix))
		unit++;
	if (!any || !unit->suffix)
		return -EINVAL;
	number->exponent += unit->exponent;
	if (!fits || check_mul_overflow(number->digits, unit->factor, &number->digits))
		return -ERANGE;
	return 0;
}

/* In many countries 100.000 is a hundred thousand. */
static bool may_have_thousands(const char *text)
{
	const char *point = strchr(text, '.');

	return point && strspn(point + 1, "0123456789") == 3 && sysfs_streq(point + 4, "");
}

/* As parse_number(), and -EDOM for a fraction. */
static int parse_whole(const char *text, const struct unit *units, u64 min, u64 max, u64 *value)
{
	struct number number;
	int err = parse_number(text, units, &number);
	u32 rest;

	if (err)
		return err;
	if (may_have_thousands(text))
		return -EINVAL;
	for (; number.exponent > 0; number.exponent--)
		if (!append_digit(&number.digits, 0))
			return -ERANGE;
	for (; number.exponent < 0; number.exponent++) {
		number.digits = div_u64_rem(number.digits, 10, &rest);
		if (rest)
			return -EDOM;
	}
	if (number.digits < min || number.digits > max)
		return -ERANGE;
	*value = number.digits;
	return 0;
}

int bloom_parse_count(const char *word, const char *text, u64 min, u64 max, u64 *count,
		      struct bloom_why *why)
{
	int err = parse_whole(text, count_units, min, max, count);

	if (err == -ERANGE)
		return bloom_refuse(why, -EINVAL, "%s=%.40s is out of range: it takes %llu to %llu",
				    word, text, min, max);
	if (err)
		return bloom_refuse(why, -EINVAL,
				    "%s=%.40s is not a whole number from %llu up, such as 7, 1e6, 1M or 1Mi",
				    word, text, min);
	return 0;
}

int bloom_parse_rate(const char *text, u64 *chance, struct bloom_why *why)
{
	struct number number;
	int err = parse_number(text, rate_units, &number);
	u32 digit;

	if (err)
		return bloom_refuse(why, -EINVAL, "p=%.40s is not a rate such as 0.01, 1e-6 or 1%%",
				    text);
	/* From the last digit to the first, each step divides by ten. */
	for (*chance = 0; number.exponent < 0; number.exponent++) {
		number.digits = div_u64_rem(number.digits, 10, &digit);
		*chance = div_u64(*chance, 10) + bloom_chance(digit, 10);
	}
	if (number.digits || *chance < BLOOM_MIN_P || *chance > BLOOM_MAX_P)
		return bloom_refuse(why, -EINVAL, "p=%.40s is out of range: it takes 1e-9 to 0.25",
				    text);
	return 0;
}

int bloom_parse_window(const char *text, u32 *seconds, struct bloom_why *why)
{
	u64 value;

	if (parse_whole(text, time_units, 1, BLOOM_MAX_WINDOW, &value))
		return bloom_refuse(why, -EINVAL,
				    "window=%.40s is not whole seconds from 1s to 3650d, such as 90s, 15m, 1h or 7d",
				    text);
	*seconds = value;
	return 0;
}

int bloom_parse_switch(const char *word, const char *text, bool *on, struct bloom_why *why)
{
	u64 value;

	if (parse_whole(text, count_units, 0, 1, &value))
		return bloom_refuse(why, -EINVAL, "%s=%.40s is neither 0 nor 1", word, text);
	*on = value;
	return 0;
}

int bloom_check_name(const char *name, struct bloom_why *why)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-");

	if (length && length <= BLOOM_MAX_NAME && !name[length])
		return 0;
	return bloom_refuse(why, -EINVAL,
			    "'%.40s' is not a name: that is 1 to %d of a-z, 0-9, _ and -",
			    name, BLOOM_MAX_NAME);
}
