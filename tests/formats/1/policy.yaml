# How this host copies fastest; see copytune-policy(5).
# Under 'best' and 'flag', each row holds from its batch count up to the next row's,
# and names the strategy for each range of sizes. In 'best', flag means: see 'flag'.
format: 1
written_by: "copytune 1.0.0"
configured:
  gpu_thresholds:
    "GPU-00000000-0000-0000-0000-000000000002": 1MiB
  goal: latency
gpus:
- uuid: "GPU-00000000-0000-0000-0000-000000000001"
  name: "Example GPU"
  cuda: "13.2"
  driver: "580.10"
  cpu: "Example CPU"
  time: "2026-01-31T12:00:00Z"
  method: "made up, to show the format"
  settings: "routes=d2d+h2d"
  flag_works: true
  threshold: 184KiB
  engines: {ce: {latency_us: 7.0, gb_s: 94.0}, sm: {latency_us: 9.6, gb_s: 1490.0}}
  peak_gb_s: {d2d: 1490.0, h2d: 55.0}
  best:
    d2d:
      latency:
        1: flag
        8: kernel <= 4MiB < flag
        128: kernel
    h2d:
      throughput:
        1: loop <= 1000B < kernel <= 64KiB < flag
  flag:
    d2d:
      latency:
        1: overlap <= 184KiB < batch
        8: overlap <= 320KiB < batch
      busy:
        1: overlap
- uuid: "GPU-00000000-0000-0000-0000-000000000001"
  name: "Example GPU"
  cuda: "13.0"
  flag_works: false
  threshold: 128KiB
  engines: {ce: {}, sm: {latency_us: 9.6}}
  peak_gb_s: {}
  best: {}
  flag: {}
complete: true
