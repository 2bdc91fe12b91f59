/* SPDX-License-Identifier: Apache-2.0 */
/* JSON on standard output. In each call `key` is NULL at the top and inside an array. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

void ct_json_begin_object(const char *key);
void ct_json_end_object(void);
void ct_json_begin_array(const char *key);
void ct_json_end_array(void);

void ct_json_string(const char *key, const char *value); /* NULL and "" give null */
void ct_json_size(const char *key, size_t value);
void ct_json_number(const char *key, double value); /* NAN gives null */
void ct_json_bool(const char *key, bool value);

/* Prints text from outside as one line between quotes. */
void ct_json_quote(const char *text);
