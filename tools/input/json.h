/* SPDX-License-Identifier: GPL-2.0 */
/* Items that are a member of a JSON object. */
#ifndef INPUT_JSON_H
#define INPUT_JSON_H

#include <kbloom.h>

struct json;

/* A finder of the member at @path, for one thread. Dies if it cannot be made. */
struct json *json_new(const char *path);
void json_free(struct json *json);

/*
 * Turn @item from a record's content into its key, which may be built in @scratch and is never
 * longer. Returns NULL, or why the record has no key, in words that follow "line 7".
 */
const char *json_key(struct json *json, struct kbloom_item *item, char *scratch);

#endif /* INPUT_JSON_H */
