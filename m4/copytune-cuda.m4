# COPYTUNE_CUDA: finds nvcc, and the architectures to compile device code for.
AC_DEFUN([COPYTUNE_CUDA], [
AC_ARG_VAR([NVCC], [the CUDA compiler, or "no" to build without GPU kernels])
AC_ARG_VAR([NVCCFLAGS], [flags for the CUDA compiler])
AC_ARG_WITH([cuda-archs], [AS_HELP_STRING([--with-cuda-archs="80 90"],
	[GPU architectures to compile for (default: the first of each generation, from 75)])])

AS_IF([test -z "$NVCC"],
	[AC_PATH_PROG([NVCC], [nvcc], [no], [$PATH$PATH_SEPARATOR${CUDA_HOME:-/usr/local/cuda}/bin])])

AS_IF([test "$NVCC" = no], [
	kernels_summary="none, for want of nvcc: copytune cannot probe, and copies go without the kernel"
], [
	cuda_release=`"$NVCC" --version | sed -n 's/.*release \([[0-9.]]*\).*/\1/p'`
	AS_IF([test -z "$cuda_release"], [AC_MSG_ERROR([$NVCC does not run; set NVCC to nvcc or to no])])
	AS_IF([test "${cuda_release%%.*}" -lt 12], [AC_MSG_ERROR([$NVCC is from CUDA $cuda_release,
and the kernels need 12.0 or later; set NVCC to a newer one, or to no])])
	cuda_archs=$with_cuda_archs
	# Code for X.Y also runs on every later X.Z.
	AS_IF([test -z "$cuda_archs"],
		[cuda_archs=`"$NVCC" --list-gpu-code | sed -n 's/^sm_\([[0-9]]*\)$/\1/p' | sort -n |
			awk '$[]0 >= 75 && int($[]0 / 10) > major { major = int($[]0 / 10); print }' | xargs`])
	# Each architecture takes seconds, and make can do little else meanwhile.
	NVCC_ARCHS="--threads 0"
	for arch in $cuda_archs; do
		NVCC_ARCHS="$NVCC_ARCHS -gencode arch=compute_$arch,code=sm_$arch"
	done
	# PTX for the first, which every later architecture can compile.
	arch=${cuda_archs%% *}
	NVCC_ARCHS="$NVCC_ARCHS -gencode arch=compute_$arch,code=compute_$arch"
	cuda_home=$(dirname "$(realpath "$(command -v "$NVCC")")")/..
	NVTX_CPPFLAGS="-idirafter $cuda_home/include"
	AC_DEFINE_UNQUOTED([CT_TOOLKIT], ["$cuda_release"], [The CUDA release that compiled the kernels.])
	kernels_summary="CUDA $cuda_release, for $cuda_archs"
])
AC_SUBST([NVCC_ARCHS])
AC_SUBST([NVTX_CPPFLAGS])
AM_CONDITIONAL([HAVE_NVCC], [test "$NVCC" != no])
])
