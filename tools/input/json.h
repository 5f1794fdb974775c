/* SPDX-License-Identifier: GPL-2.0 */
/* Finding a member of a JSON object. */
#ifndef INPUT_JSON_H
#define INPUT_JSON_H

#include <kbloom.h>

#ifdef __cplusplus
extern "C" {
#endif

#define JSON_MAX_PATH	32	/* names */

struct json;

/* A finder of the member at @path, for one thread; or NULL for want of memory. */
struct json *json_new(const char *path);
void json_free(struct json *json);

/*
 * Replace @item, a line that lies in a buffer, by that member's text, which lasts until the next
 * call. If there is none, *@why says so in words that follow "line 7". Fails for want of memory.
 */
bool json_member(struct json *json, struct kbloom_item *item, const char **why);

#ifdef __cplusplus
}
#endif

#endif /* INPUT_JSON_H */
