format: 1
gpus: [0, GPU-00000000-0000-0000-0000-000000000002]
routes: [d2d, h2d]
time_budget: 2.5s
device_memory: 512MiB
pinned_memory: 64MiB
busy_kernel: 3ms
busy_block: 40us
probe_exclusive: true
gpu_time_limit: 30s
max_age: 7d
goal: throughput
threshold: 256KiB
gpu_thresholds:
  GPU-00000000-0000-0000-0000-000000000002: always
probe_time_limit: 5min
ready_limit: 45s
check_interval: 12h
first_retry: 2s
longest_retry: 1h
metrics_file: /var/lib/copytune/copytune.prom
