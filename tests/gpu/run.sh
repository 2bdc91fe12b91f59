#!/bin/bash
# SPDX-License-Identifier: Apache-2.0
# Runs the programs beside it, going on after a failure. copytune must be on PATH, and its
# libraries where the loader finds them.
#
#   run test [NAME]...        the GPU tests, or those whose names contain a NAME
#   run sanitize              the same in brief, under compute-sanitizer
#   run pinned [NAME]...      the tests that compare pinned memory with the driver's; try --help
#   run unchanged             the driver's copy calls, which must seem the same under `copytune run`
#   run random [OPTION]...    random programs, which `copytune run` must not harm; try --help
#   run frameworks [NAME]...  likewise torch, pin_memory, safetensors, cupy, jax, rmm and numba
#   run bench [OPTION]...     the benchmark, under the policy in force; options as for ./bench
#   run beside [NAME]...      its part beside other work, or only the neighbours with a NAME
#   run pageable [NAME]...    its part on pageable memory, or only the rows with a NAME
#   run forms [NAME]...       its parts on strided, blocks, scattered and runs
#   run preloaded             its part on what `copytune run` adds to a call, also with --kernel
#   run harm [NAME]...        ranks, fills, one-cpu, neighbour and loops, plain and tuned
#   run jobs [NAME]...        whole jobs in PyTorch and CuPy, with and without `copytune run`
#   run pinning [NAME]...     likewise programs that pin memory themselves; try --help
#   run staging [NAME]...     likewise pageable copies in ordinary conditions; try --help
#   run estimates [NAME]...   the savings that `copytune run` estimates for those jobs; try --help
#   run overhead              what `copytune run` adds to a memcpy and to a process; needs no GPU
#   run tensors [NAME]...     the Python package, which must be installed, against PyTorch
#   run lookup [SAMPLES]      a lookup's cost, with eight GPUs fitted from SAMPLES; needs no GPU
set -u
here=$(dirname "$0")
status=0

lookup() (
	work=$(mktemp -d) || exit
	trap 'rm -rf "$work"' EXIT
	for n in 1 2 3 4 5 6 7 8; do
		sed "s/^# uuid:.*/# uuid: GPU-0000000$n-0000-0000-0000-000000000000/" "$1" >"$work/$n.csv"
	done
	copytune fit "$work"/*.csv --output "$work/policy.yaml" >"$work/log" 2>&1 ||
		{ cat "$work/log" >&2; exit 1; }
	echo "A policy of eight GPUs, $(wc -c <"$work/policy.yaml") bytes:"
	COPYTUNE_POLICY=$work/policy.yaml "$here/lookup"
)

# Whether a command prints the same under `copytune run`, with and without the copy kernel. What it
# printed is left in $plain.
is_unchanged() {
	plain=$("$@") && tuned=$(copytune run "$@") &&
		with_kernel=$(COPYTUNE_KERNEL=always copytune run "$@") || return
	diff <(echo "$plain") <(echo "$tuned") && diff <(echo "$plain") <(echo "$with_kernel")
}

# Even without copytune, a child that is forked during an upload may never exit. That is usual on
# the per-thread stream, and rare on the legacy stream. So this has a time limit, and no plain run.
children_exit() {
	printed=$(timeout 20 copytune run "$@" "$here/program" linked legacy fork) || return
	diff <(echo "every child ended") <(echo "$printed")
}

command=${1:-}
[ $# -eq 0 ] || shift
case $command in
test)
	"$here/copy-tests" "$@" || status=$?
	"$here/flags-client" || status=$?
	[ $# -gt 0 ] || "$0" pinned || status=$?
	;;
pinned)
	"$here/compare_pinned.py" "$@" || status=$?
	;;
unchanged)
	for way in linked dlsym address address_v2; do
		for stream in legacy per-thread; do
			is_unchanged "$here/program" $way $stream elsewhere forms refusals capture \
				host_functions || status=$?
		done
	done
	children_exit || status=$?
	children_exit --kernel || status=$?
	is_unchanged "$here/volumes" 0 900 || status=$?
	;;
random)
	"$here/compare_random.py" "$@" || status=$?
	;;
frameworks)
	[ $# -gt 0 ] || set -- torch pin_memory safetensors cupy jax rmm numba
	for name; do
		is_unchanged "$here/frameworks.py" "$name" || status=$?
		echo "$name: $plain"
	done
	;;
harm)
	"$here/harm.py" "$@" || status=$?
	;;
jobs)
	"$here/jobs.py" "$@" || status=$?
	;;
pinning)
	"$here/pinning.py" "$@" || status=$?
	[ $# -gt 0 ] || "$0" overhead || status=$?
	;;
staging)
	"$here/staging.py" "$@" || status=$?
	;;
estimates)
	"$here/estimates.py" "$@" || status=$?
	;;
overhead)
	copytune run "$here/overhead" || status=$?
	;;
tensors)
	"$here/tensors.py" "$@" || status=$?
	;;
sanitize)
	# The library learns what a pointer is from queries that may fail, which is no fault.
	compute-sanitizer --error-exitcode 1 --report-api-errors no --padding 256 \
		"$here/copy-tests" exact a_long_batch staged_random strided_through a_seam || status=$?
	;;
bench)
	"$here/bench" "$here/workloads.csv" "$@" || status=$?
	if [ $# -eq 0 ]; then
		"$here/beside" "$here/beside.csv" || status=$?
		"$here/pageable" "$here/workloads-pageable.csv" || status=$?
		"$here/forms" || status=$?
		"$here/targets" || status=$?
		"$0" preloaded || status=$?
		lookup "$here/recording.csv" || status=$?
	fi
	;;
preloaded)
	copytune run "$here/preloaded" || status=$?
	COPYTUNE_KERNEL=always copytune run "$here/preloaded" || status=$?
	;;
beside)
	"$here/beside" "$here/beside.csv" "$@" || status=$?
	;;
pageable)
	"$here/pageable" "$here/workloads-pageable.csv" "$@" || status=$?
	;;
forms)
	"$here/forms" "$@" || status=$?
	;;
lookup)
	lookup "${1:-$here/recording.csv}" || status=$?
	;;
*)
	sed -n 's/^#   //p' "$0" >&2
	status=64
	;;
esac
exit "$status"
