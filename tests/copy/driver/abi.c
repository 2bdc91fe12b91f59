/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The layouts that copytune takes the CUDA driver to have. test_abi.py compiles this with
 * copy/driver/cuda_abi.h, and again with the toolkit's headers in its place.
 */
#include "copy/driver/driver.h"

#define HOLDS(condition) _Static_assert(condition, #condition)
#define MEMBER(type, member, offset, bytes)                                                        \
	HOLDS(offsetof(type, member) == (offset) &&                                                \
	      sizeof(__typeof__(((type *)0)->member)) == (bytes))

HOLDS(sizeof(CUresult) == 4);
HOLDS(sizeof(CUdevice) == 4);
HOLDS(sizeof(CUdeviceptr) == sizeof(void *));

HOLDS(sizeof(CUmemcpyAttributes) == 24);
MEMBER(CUmemcpyAttributes, srcAccessOrder, 0, 4);
MEMBER(CUmemcpyAttributes, srcLocHint, 4, 8);
MEMBER(CUmemcpyAttributes, dstLocHint, 12, 8);
MEMBER(CUmemcpyAttributes, flags, 20, 4);

HOLDS(sizeof(CUDA_MEMCPY2D) == 128);
MEMBER(CUDA_MEMCPY2D, srcXInBytes, 0, 8);
MEMBER(CUDA_MEMCPY2D, srcY, 8, 8);
MEMBER(CUDA_MEMCPY2D, srcMemoryType, 16, 4);
MEMBER(CUDA_MEMCPY2D, srcHost, 24, 8);
MEMBER(CUDA_MEMCPY2D, srcDevice, 32, 8);
MEMBER(CUDA_MEMCPY2D, srcPitch, 48, 8);
MEMBER(CUDA_MEMCPY2D, dstXInBytes, 56, 8);
MEMBER(CUDA_MEMCPY2D, dstY, 64, 8);
MEMBER(CUDA_MEMCPY2D, dstMemoryType, 72, 4);
MEMBER(CUDA_MEMCPY2D, dstHost, 80, 8);
MEMBER(CUDA_MEMCPY2D, dstDevice, 88, 8);
MEMBER(CUDA_MEMCPY2D, dstPitch, 104, 8);
MEMBER(CUDA_MEMCPY2D, WidthInBytes, 112, 8);
MEMBER(CUDA_MEMCPY2D, Height, 120, 8);

#ifdef CUDA_VERSION
#define END(theirs, ours, offset, bytes)                                                           \
	MEMBER(CUDA_MEMCPY3D_PEER, src##theirs, offset, bytes);                                    \
	MEMBER(CUDA_MEMCPY3D_PEER, dst##theirs, (offset) + 88, bytes)
HOLDS(sizeof(CUDA_MEMCPY3D_PEER) == sizeof(CUDA_MEMCPY3D));
MEMBER(CUDA_MEMCPY3D, srcHeight, 80, 8);
MEMBER(CUDA_MEMCPY3D, dstHeight, 168, 8);
#else
#define END(theirs, ours, offset, bytes)                                                           \
	MEMBER(CUDA_MEMCPY3D, src.ours, offset, bytes);                                            \
	MEMBER(CUDA_MEMCPY3D, dst.ours, (offset) + 88, bytes)
#endif

HOLDS(sizeof(CUDA_MEMCPY3D) == 200);
END(XInBytes, x_bytes, 0, 8);
END(Y, y, 8, 8);
END(Z, z, 16, 8);
END(LOD, level, 24, 8);
END(MemoryType, type, 32, 4);
END(Host, host, 40, 8);
END(Device, device, 48, 8);
END(Array, array, 56, 8);
END(Context, context, 64, 8);
END(Pitch, pitch, 72, 8);
END(Height, height, 80, 8);
MEMBER(CUDA_MEMCPY3D, WidthInBytes, 176, 8);
MEMBER(CUDA_MEMCPY3D, Height, 184, 8);
MEMBER(CUDA_MEMCPY3D, Depth, 192, 8);

HOLDS(sizeof(CUDA_MEMCPY3D_BATCH_OP) == 112);
MEMBER(CUDA_MEMCPY3D_BATCH_OP, src.type, 0, 4);
MEMBER(CUDA_MEMCPY3D_BATCH_OP, src.op.ptr.ptr, 8, 8);
MEMBER(CUDA_MEMCPY3D_BATCH_OP, src.op.ptr.rowLength, 16, 8);
MEMBER(CUDA_MEMCPY3D_BATCH_OP, src.op.ptr.layerHeight, 24, 8);
MEMBER(CUDA_MEMCPY3D_BATCH_OP, src.op.ptr.locHint, 32, 8);
MEMBER(CUDA_MEMCPY3D_BATCH_OP, src.op.array.array, 8, 8);
MEMBER(CUDA_MEMCPY3D_BATCH_OP, src.op.array.offset, 16, 24);
MEMBER(CUDA_MEMCPY3D_BATCH_OP, dst, 40, 40);
MEMBER(CUDA_MEMCPY3D_BATCH_OP, extent, 80, 24);
MEMBER(CUDA_MEMCPY3D_BATCH_OP, srcAccessOrder, 104, 4);
MEMBER(CUDA_MEMCPY3D_BATCH_OP, flags, 108, 4);

HOLDS(sizeof(CUDA_ARRAY3D_DESCRIPTOR) == 40);
MEMBER(CUDA_ARRAY3D_DESCRIPTOR, Depth, 16, 8);
MEMBER(CUDA_ARRAY3D_DESCRIPTOR, Format, 24, 4);
MEMBER(CUDA_ARRAY3D_DESCRIPTOR, NumChannels, 28, 4);
MEMBER(CUDA_ARRAY3D_DESCRIPTOR, Flags, 32, 4);

HOLDS(sizeof(CUlaunchAttribute) == 72);
MEMBER(CUlaunchAttribute, id, 0, 4);
MEMBER(CUlaunchAttribute, value.priority, 8, 4);

HOLDS(sizeof(CUlaunchConfig) == 56);
MEMBER(CUlaunchConfig, gridDimX, 0, 4);
MEMBER(CUlaunchConfig, gridDimY, 4, 4);
MEMBER(CUlaunchConfig, gridDimZ, 8, 4);
MEMBER(CUlaunchConfig, blockDimX, 12, 4);
MEMBER(CUlaunchConfig, blockDimY, 16, 4);
MEMBER(CUlaunchConfig, blockDimZ, 20, 4);
MEMBER(CUlaunchConfig, sharedMemBytes, 24, 4);
MEMBER(CUlaunchConfig, hStream, 32, 8);
MEMBER(CUlaunchConfig, attrs, 40, 8);
MEMBER(CUlaunchConfig, numAttrs, 48, 4);

#ifdef CUDA_VERSION
/* The toolkit has a type for each version of each call, so a wrong version does not compile. */
#define HAS_VERSION(name, since, parameters) HOLDS(sizeof(PFN_##name##_v##since));
CT_REQUIRED_CALLS(HAS_VERSION)
CT_OPTIONAL_CALLS(HAS_VERSION)
#endif
