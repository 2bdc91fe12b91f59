# How this host copies fastest; see copytune-policy(5).
# Under 'best' and 'flag', each row holds from its batch count up to the next row's,
# and names the strategy for each range of sizes. In 'best', flag means: see 'flag'.
format: 1
written_by: "copytune 1.0.0"
gpus:
- uuid: "GPU-00000001-aaaa-bbbb-cccc-dddddddddddd"
  name: "NVIDIA H100 80GB HBM3"
  cuda: "13.2"
  driver: "580.178.04"
  cpu: "Intel(R) Xeon(R) Processor"
  time: "2026-12-25T13:32:39Z"
  method: "copytune 1.0.0 probe"
  settings: "routes=all time_budget=3s device_memory=384MiB pinned_memory=160MiB busy_kernel=2ms busy_block=50us"
  flag_works: true
  threshold: 184KiB
  engines: {ce: {latency_us: 7.5, gb_s: 94.3}, sm: {latency_us: 10.3, gb_s: 1504.7}}
  peak_gb_s: {d2d: 1504.7, h2d: 50.8, d2h: 54.5, pageable-h2d: 6.5, pageable-d2h: 10.6}
  best:
    d2d:
      latency:
        1: flag <= 152KiB < kernel <= 16MiB < flag
        2: flag <= 64KiB < kernel <= 92MiB < flag
        3: flag <= 9728B < kernel <= 92MiB < flag
        6: kernel <= 92MiB < flag
      throughput:
        1: flag <= 76KiB < kernel <= 1216KiB < loop <= 19MiB < flag
        2: flag <= 38KiB < kernel <= 92MiB < flag
        3: kernel <= 92MiB < flag
      busy:
        1: flag <= 3456KiB < kernel
        2: flag <= 1216KiB < kernel
        3: flag <= 736KiB < kernel
        6: flag <= 368KiB < kernel
        12: flag <= 184KiB < kernel
        32: flag <= 5888B < kernel
        128: kernel
    h2d:
      latency:
        1: loop <= 27KiB < flag
        2: flag <= 3456B < kernel <= 27KiB < flag <= 1728KiB < kernel <= 16MiB < flag
        3: flag <= 304B < kernel <= 27KiB < flag <= 1728KiB < kernel <= 16MiB < flag
        6: kernel <= 2432KiB < flag
      throughput:
        1: flag <= 27MiB < loop
        2: flag <= 1728KiB < kernel <= 16MiB < flag
        3: flag <= 11776B < kernel <= 27KiB < flag
        6: kernel <= 27KiB < flag <= 1728KiB < kernel <= 4MiB < flag
        12: kernel <= 27KiB < flag <= 76KiB < kernel <= 4MiB < flag
        32: kernel <= 4MiB < flag
      busy:
        1: loop <= 27KiB < flag <= 16MiB < loop
        2: flag <= 8KiB < loop <= 13824B < flag <= 8MiB < kernel <= 16MiB < flag
        3: flag <= 6912B < loop <= 27KiB < flag
        12: flag <= 5888B < kernel <= 27KiB < flag <= 1MiB < kernel <= 2MiB < flag
        32: flag <= 64B < kernel <= 27KiB < flag
        128: kernel <= 128KiB < flag
    d2h:
      latency:
        2: flag <= 4864KiB < loop <= 16MiB < flag
        3: flag
        6: kernel <= 256KiB < flag
        12: kernel <= 304KiB < flag
        32: kernel <= 512KiB < flag
      throughput:
        1: loop <= 304B < flag
        2: flag
        3: kernel <= 3456B < flag
        6: kernel <= 13824B < flag
        12: kernel <= 19KiB < flag
        32: kernel <= 512KiB < flag
      busy:
        1: flag <= 1216KiB < loop <= 2432KiB < flag <= 8MiB < loop <= 23MiB < flag
        2: flag <= 4864KiB < kernel <= 16MiB < flag
        3: flag <= 2944KiB < kernel <= 16MiB < flag
        6: flag <= 2MiB < kernel <= 16MiB < flag
        12: flag <= 1MiB < kernel <= 16MiB < flag
        32: flag <= 16KiB < kernel <= 16MiB < flag
        128: kernel <= 16MiB < flag
    pageable-h2d:
      latency:
        1: loop <= 76KiB < flag <= 3456KiB < loop <= 32MiB < flag
        2: flag <= 11776B < loop <= 32MiB < flag
        8: flag <= 9728B < loop <= 32MiB < flag
        32: flag <= 19KiB < loop <= 32MiB < flag
        91: flag
      throughput:
        1: loop <= 2MiB < flag <= 5888KiB < loop <= 27MiB < flag
        2: loop <= 27MiB < flag
        8: flag <= 9728B < loop <= 27MiB < flag
        32: flag <= 16KiB < loop <= 46KiB < flag
        91: flag
    pageable-d2h:
      latency:
        1: loop <= 864KiB < flag
        2: loop <= 432KiB < flag
      throughput:
        1: loop
  flag:
    d2d:
      latency:
        1: overlap <= 184KiB < batch
        2: overlap <= 216KiB < batch
        32: overlap <= 256KiB < batch
      throughput:
        2: overlap <= 216KiB < batch
        6: overlap <= 256KiB < batch
      busy:
        1: overlap <= 128MiB < batch
        2: overlap <= 64MiB < batch
        3: overlap <= 32MiB < batch
        6: overlap <= 19MiB < batch
        12: overlap <= 9728KiB < batch
        32: overlap <= 2432KiB < batch
complete: true
