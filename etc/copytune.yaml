# The configuration of copytune and copytuned; see copytune.yaml(5).
#
# A line such as "#max_age: 30d" shows a default: remove the "#" to change it. Afterwards run
# "copytune check", then "systemctl reload copytune".

# ---- What clients get. These need no measurement and no GPU.

# With false, every client gets the fixed rule. The measurements are kept.
#enabled: true

# all, or a list from loop, batch, overlap, kernel and staged that has batch or overlap.
#strategies: all

# What to optimise for a client that does not say: latency, throughput or busy. Not set by default,
# and then each copy is chosen by what the GPU is doing. To choose as on an idle GPU, always:
#   goal: latency

# The largest device-to-device copy that carries the overlap flag, in place of the measured one:
# a size, never or always. Not set by default. For the host, and for single GPUs (nvidia-smi -L):
#   threshold: 256KiB
#   gpu_thresholds:
#     GPU-01234567-89ab-cdef-0123-456789abcdef: 64KiB

# ---- What is measured.

# all, or a list of CUDA ordinals and UUIDs.
#gpus: all

# all, or a list from d2d, h2d, d2h, pageable-h2d and pageable-d2h.
#routes: all

# The time and memory that the measurement of one GPU may take.
#time_budget: 3s
#device_memory: 384MiB
#pinned_memory: 160MiB

# The load behind the busy goal: a kernel that fills the GPU for this long, in blocks this long.
#busy_kernel: 2ms
#busy_block: 250us

# Whether to measure an idle GPU in exclusive mode. A job that starts meanwhile is refused the GPU.
#probe_exclusive: false

# How long past time_budget a GPU may take before it counts as hung.
#gpu_time_limit: 60s

# The age at which an entry is measured again, or never.
#max_age: 30d

# ---- The daemon.

# The longest that the start of the service waits for the first attempt.
#ready_limit: 60s

# The longest that one attempt may take, for all GPUs together.
#probe_time_limit: 10min

# How often to look for stale entries, and to measure an unwell GPU again.
#check_interval: 6h

# A GPU that is not ready or is in use is tried again after a pause that doubles between these.
#first_retry: 5s
#longest_retry: 15min

# A file to keep for node_exporter's textfile collector. None by default.
#   metrics_file: /var/lib/copytune/copytune.prom
