/* SPDX-License-Identifier: Apache-2.0 */
/* The little of DLPack's binary interface, version 1, that the extension reads. */
#pragma once

#include <stdint.h>

#define DL_MAJOR_VERSION 1

enum {
	DL_CPU = 1,
	DL_CUDA = 2,
	DL_CUDA_HOST = 3,
	DL_CUDA_MANAGED = 13,
};

/* Kinds of element. _arrays.py has the same numbers. */
enum {
	DL_INT = 0,
	DL_UINT = 1,
	DL_FLOAT = 2,
	DL_OPAQUE = 3,
	DL_COMPLEX = 5,
};

#define DL_READ_ONLY 1U
#define DL_IS_COPIED 2U

struct dl_tensor {
	char *data;
	int32_t device_type, device;
	int32_t ndim;
	uint8_t kind, bits;
	uint16_t lanes;
	const int64_t *shape, *strides; /* in elements; no strides means C order */
	uint64_t offset_bytes;
};

/* In a capsule named "dltensor_versioned". One named "dltensor" starts with the tensor. */
struct dl_versioned {
	uint32_t major, minor;
	void *manager, *deleter;
	uint64_t flags;
	struct dl_tensor tensor;
};

/* In a capsule named "dlpack_exchange_api". Its functions give 0, or raise. */
struct dl_exchange {
	uint32_t major, minor;
	const struct dl_exchange *older;
	void *allocate, *export_managed, *import_managed;
	int (*describe)(void *object, struct dl_tensor *tensor); /* or NULL */
	int (*current_stream)(int32_t device_type, int32_t device, void **stream);
};
