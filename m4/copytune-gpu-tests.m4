# COPYTUNE_GPU_TESTS: the GPU tests and the benchmark are clients of the CUDA runtime, so they
# need more of the toolkit than the kernels do. Call it after COPYTUNE_CUDA.
AC_DEFUN([COPYTUNE_GPU_TESTS], [
AC_CACHE_CHECK([for a CUDA runtime from 12.8 with CUB, for the GPU tests], [copytune_cv_cudart], [
	cat >conftest.cpp <<EOF
#include <cub/version.cuh>
#include <cuda.h>
#include <cuda_runtime_api.h>
static_assert(CUDART_VERSION >= 12080, "cudaMemcpyBatchAsync is missing");
int main() { return cudaDeviceSynchronize(); }
EOF
	AS_IF([test "$NVCC" != no && "$NVCC" $NVCCFLAGS -o conftest conftest.cpp >&AS_MESSAGE_LOG_FD 2>&1],
		[copytune_cv_cudart=yes], [copytune_cv_cudart=no])
	rm -f conftest conftest.cpp
])
AS_IF([test "$copytune_cv_cudart" = yes],
	[AC_DEFINE([CT_GPU_TESTS], [1], [Whether the GPU tests can be built.])])
AM_CONDITIONAL([HAVE_CUDA_RUNTIME], [test "$copytune_cv_cudart" = yes])

# CUB takes seconds for each architecture, so unless some were named it is built for this host's.
AS_IF([test -n "$with_cuda_archs"], [CUB_ARCHS=$NVCC_ARCHS], [CUB_ARCHS=-arch=native])
AC_SUBST([CUB_ARCHS])
])
