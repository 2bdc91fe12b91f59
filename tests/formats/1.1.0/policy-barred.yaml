# How this host copies fastest; see copytune-policy(5).
# Under 'preferred', 'best' and 'flag', each row holds from its batch count up to the
# next row's, and names the strategy for each range of sizes, or a key to look at.
# Under 'staging' are batch sizes, and the threads and chunk that apply from there up.
# Under 'times' are microseconds for a batch to start, and for each copy of a size.
# Under 'strided' and 'host_strided' is the same for the rows of a 2D copy.
# The configuration limits what clients get. That is derived from 'withheld', which keeps
# all that was measured, so make any change to an entry there.
format: 1
written_by: "copytune 1.1.0"
configured:
  goal: throughput
gpus:
- uuid: "GPU-00000001-aaaa-bbbb-cccc-000000000001"
  name: "NVIDIA H200"
  cuda: "13.0"
  driver: "580.178.04"
  cpu: "Intel(R) Xeon(R) Processor"
  time: "2026-12-29T10:57:59Z"
  method: "copytune 1.1.0 probe"
  settings: "routes=all time_budget=3s device_memory=384MiB pinned_memory=160MiB busy_kernel=2ms busy_block=250us"
  host: "vm"
  memory_ceiling_gb_s: 2407.2
  link_ceiling_gb_s: 63.0
  link_generation: 5
  link_width: 16
  flag_works: false
  threshold: 128KiB
  kernel_load_us: 1452.8
  link_blocks: 24
  engines: {ce: {}, sm: {latency_us: 9.0, gb_s: 2056.5}}
  peak_gb_s: {d2d: 2059.1, h2d: 55.3, d2h: 55.3, pageable-h2d: 47.1, pageable-d2h: 39.4}
  best_gb_s: {d2d: 2059.1, h2d: 55.3, d2h: 55.3, pageable-h2d: 47.1, pageable-d2h: 39.4}
  times:
    d2d:
      loop: start 5.6, loss 0.1, 1472KiB 3.70, 256MiB 129
      batch: start 5.7, loss 0.1, 736KiB 3.46, 256MiB 130
      overlap: start 5.6, loss 0.1, 1MiB 3.45, 256MiB 129
    h2d:
      loop: start 3.4, 5888B 2.61, 216KiB 7.44, 256MiB 4844
      batch: start 6.7, 128B 0.428, 6912B 2.05, 23KiB 5.27, 32KiB 1.01, 432KiB 9.71, 256MiB 4840
      overlap: start 5.7, 128B 0.426, 9728B 2.62, 23KiB 5.65, 32KiB 1.03, 256MiB 4842
    d2h:
      loop: start 4.8, 2KiB 1.93, 256MiB 4834
      batch: start 6.2, 1728B 0.408, 256MiB 4847
      overlap: start 6.2, 2KiB 0.412, 256MiB 4857
  strided:
    d2d:
      loop: start 9.2, loss 1.0, 4B 0.000224, 16B 0.000225, 100B 0.000226, 200B 0.000272, 256B 0.000234, 1KiB 0.00122, 4KiB 0.00498, 64KiB 0.0777
    h2d:
      loop: start 7.4, 4B 0.00352, 16B 0.00174, 100B 0.00275, 200B 0.00454, 256B 0.00468, 1KiB 0.0186, 4KiB 0.0746, 64KiB 1.19
    d2h:
      loop: start 6.6, 4B 0.00125, 16B 0.00125, 100B 0.00287, 200B 0.00438, 256B 0.00463, 1KiB 0.0185, 4KiB 0.0741, 64KiB 1.18
    pageable-h2d:
      loop: start 10.3, 4B 0.00745, 16B 0.00529, 100B 0.361, 200B 0.242, 256B 0.0332, 1KiB 0.128, 4KiB 0.520, 64KiB 8.11
    pageable-d2h:
      loop: start 8.3, 4B 0.00665, 16B 0.00397, 100B 0.346, 200B 0.182, 256B 0.0231, 1KiB 0.0938, 4KiB 0.361, 64KiB 5.77
  host_strided:
    h2d:
      loop: start 7.3, 4B 0.00150, 16B 0.00150, 100B 0.00289, 200B 0.00545, 256B 0.00561, 1KiB 0.0186, 4KiB 0.0744, 64KiB 1.25
    d2h:
      loop: start 6.4, 4B 0.00128, 16B 0.00129, 100B 0.00317, 200B 0.00454, 256B 0.00464, 1KiB 0.0186, 4KiB 0.0743, 64KiB 1.20
    pageable-h2d:
      loop: start 10.3, 4B 0.0109, 16B 0.00934, 100B 0.358, 200B 0.251, 256B 0.0481, 1KiB 0.170, 4KiB 0.548, 64KiB 7.88
    pageable-d2h:
      loop: start 8.3, 4B 0.00874, 16B 0.0467, 100B 0.455, 200B 0.401, 256B 0.0240, 1KiB 0.0909, 4KiB 0.356, 64KiB 5.69
  staging:
    pageable-h2d: 128KiB 3 x 256KiB, 512KiB 3 x 512KiB, 2MiB 6 x 2MiB, 8MiB 4 x 2MiB, 32MiB 3 x 2MiB
    pageable-d2h: 128KiB 2 x 128KiB, 512KiB 16 x 512KiB, 2MiB 16 x 2MiB, 8MiB 16 x 2MiB, 32MiB 16 x 2MiB
  preferred:
    pageable-h2d:
      latency:
        1: best
        2: best
        3: best
        8: best
      throughput:
        1: best
        2: best
        3: best
        8: best
        32: best
      busy:
        1: best
        2: best
        3: best
        8: best
    pageable-d2h:
      latency:
        1: best
        2: best
        3: best
      throughput:
        1: best
        2: best
      busy:
        1: best
        2: best
        3: best
  best:
    d2d:
      latency:
        2: flag
      throughput:
        1: flag
        2: flag
      busy:
        1: flag
    h2d:
      latency:
        1: flag <= 4KiB < loop <= 38KiB < flag <= 5888KiB < loop <= 13824KiB < flag
        2: flag
        3: flag
        6: flag <= 1216KiB < loop <= 2432KiB < flag
        12: flag
        32: flag
        128: flag
        640: flag
      throughput:
        3: flag
        6: flag
        32: flag
        128: flag
        640: flag
      busy:
        1: flag <= 4KiB < loop <= 1MiB < flag
        2: flag <= 5888B < loop <= 13824B < flag
        3: flag <= 9728B < loop <= 27KiB < flag
        32: flag <= 9728B < loop <= 23KiB < flag
        128: flag
        640: flag
    d2h:
      latency:
        12: flag
      throughput:
        6: flag
        12: flag
        32: flag
      busy:
        640: flag
    pageable-h2d:
      latency:
        1: flag <= 152KiB < loop <= 368KiB < flag <= 736KiB < loop <= 32MiB < flag
        2: flag <= 13824B < loop <= 4864KiB < flag
        32: flag
      throughput:
        1: flag <= 608KiB < loop <= 1728KiB < flag <= 5888KiB < loop <= 32MiB < flag
        2: flag <= 19KiB < loop <= 4MiB < flag
        8: flag <= 13824B < loop <= 4864KiB < flag
        32: flag
      busy:
        1: flag <= 152KiB < loop <= 368KiB < flag <= 736KiB < loop <= 32MiB < flag
        2: flag <= 13824B < loop <= 4864KiB < flag
        32: flag
    pageable-d2h:
      latency:
        1: loop <= 1MiB < flag <= 16MiB < loop
        2: loop <= 256KiB < flag
        3: loop
      throughput:
        1: loop
        2: loop <= 736KiB < flag
        3: loop
      busy:
        1: loop <= 1MiB < flag <= 16MiB < loop
        2: loop <= 256KiB < flag
        3: loop
  flag: {}
withheld:
  barred: [kernel, staged]
  configured:
    goal: throughput
  gpus:
  - uuid: "GPU-00000001-aaaa-bbbb-cccc-000000000001"
    name: "NVIDIA H200"
    cuda: "13.0"
    driver: "580.178.04"
    cpu: "Intel(R) Xeon(R) Processor"
    time: "2026-12-29T10:57:59Z"
    method: "copytune 1.1.0 probe"
    settings: "routes=all time_budget=3s device_memory=384MiB pinned_memory=160MiB busy_kernel=2ms busy_block=250us"
    host: "vm"
    memory_ceiling_gb_s: 2407.2
    link_ceiling_gb_s: 63.0
    link_generation: 5
    link_width: 16
    flag_works: false
    threshold: 128KiB
    kernel_load_us: 1452.8
    link_blocks: 24
    unaligned_from_bytes: 524288
    engines: {ce: {}, sm: {latency_us: 9.0, gb_s: 2056.5}}
    peak_gb_s: {d2d: 2059.1, h2d: 55.3, d2h: 55.3, pageable-h2d: 47.1, pageable-d2h: 39.4}
    best_gb_s: {d2d: 2059.1, h2d: 55.3, d2h: 55.3, pageable-h2d: 47.1, pageable-d2h: 39.4}
    times:
      d2d:
        loop: start 5.6, loss 0.1, 1472KiB 3.70, 256MiB 129
        batch: start 5.7, loss 0.1, 736KiB 3.46, 256MiB 130
        overlap: start 5.6, loss 0.1, 1MiB 3.45, 256MiB 129
        kernel: start 8.7, loss 1.0, 16KiB 0.0191, 256MiB 129
      h2d:
        loop: start 3.4, 5888B 2.61, 216KiB 7.44, 256MiB 4844
        batch: start 6.7, 128B 0.428, 6912B 2.05, 23KiB 5.27, 32KiB 1.01, 432KiB 9.71, 256MiB 4840
        overlap: start 5.7, 128B 0.426, 9728B 2.62, 23KiB 5.65, 32KiB 1.03, 256MiB 4842
        kernel: start 9.9, loss 0.6, 608B 0.0199, 128KiB 3.00, 216KiB 4.86, 256MiB 5238
      d2h:
        loop: start 4.8, 2KiB 1.93, 256MiB 4834
        batch: start 6.2, 1728B 0.408, 256MiB 4847
        overlap: start 6.2, 2KiB 0.412, 256MiB 4857
        kernel: start 9.1, loss 0.6, 608B 0.0196, 256MiB 5111
    strided:
      d2d:
        loop: start 9.2, loss 1.0, 4B 0.000224, 16B 0.000225, 100B 0.000226, 200B 0.000272, 256B 0.000234, 1KiB 0.00122, 4KiB 0.00498, 64KiB 0.0777
        kernel: start 8.8, loss 1.0, 4B 0.000029, 16B 0.000033, 100B 0.000154, 200B 0.000219, 256B 0.000142, 1KiB 0.000536, 4KiB 0.00215, 64KiB 0.0325
      h2d:
        loop: start 7.4, 4B 0.00352, 16B 0.00174, 100B 0.00275, 200B 0.00454, 256B 0.00468, 1KiB 0.0186, 4KiB 0.0746, 64KiB 1.19
        kernel: start 9.9, loss 1.0, 4B 0.000092, 16B 0.000322, 100B 0.00200, 200B 0.00393, 256B 0.00501, 1KiB 0.0200, 4KiB 0.0799, 64KiB 1.29
      d2h:
        loop: start 6.6, 4B 0.00125, 16B 0.00125, 100B 0.00287, 200B 0.00438, 256B 0.00463, 1KiB 0.0185, 4KiB 0.0741, 64KiB 1.18
        kernel: start 9.1, loss 1.0, 4B 0.000088, 16B 0.000300, 100B 0.00190, 200B 0.00378, 256B 0.00484, 1KiB 0.0194, 4KiB 0.0772, 64KiB 1.24
      pageable-h2d:
        loop: start 10.3, 4B 0.00745, 16B 0.00529, 100B 0.361, 200B 0.242, 256B 0.0332, 1KiB 0.128, 4KiB 0.520, 64KiB 8.11
        staged: start 10.3, 4B 0.00156, 16B 0.00287, 100B 0.0161, 200B 0.0305, 256B 0.0383, 1KiB 0.152, 4KiB 0.613, 64KiB 9.80
      pageable-d2h:
        loop: start 8.3, 4B 0.00665, 16B 0.00397, 100B 0.346, 200B 0.182, 256B 0.0231, 1KiB 0.0938, 4KiB 0.361, 64KiB 5.77
        staged: start 9.7, 4B 0.00120, 16B 0.00251, 100B 0.0151, 200B 0.0349, 256B 0.0374, 1KiB 0.147, 4KiB 0.595, 64KiB 9.64
    host_strided:
      h2d:
        loop: start 7.3, 4B 0.00150, 16B 0.00150, 100B 0.00289, 200B 0.00545, 256B 0.00561, 1KiB 0.0186, 4KiB 0.0744, 64KiB 1.25
        kernel: start 9.7, loss 1.0, 4B 0.00112, 16B 0.00110, 100B 0.00327, 200B 0.00509, 256B 0.00501, 1KiB 0.0220, 4KiB 0.0854, 64KiB 1.30
      d2h:
        loop: start 6.4, 4B 0.00128, 16B 0.00129, 100B 0.00317, 200B 0.00454, 256B 0.00464, 1KiB 0.0186, 4KiB 0.0743, 64KiB 1.20
        kernel: start 8.8, loss 1.0, 4B 0.00139, 16B 0.00138, 100B 0.00387, 200B 0.00541, 256B 0.00483, 1KiB 0.0195, 4KiB 0.0775, 64KiB 1.25
      pageable-h2d:
        loop: start 10.3, 4B 0.0109, 16B 0.00934, 100B 0.358, 200B 0.251, 256B 0.0481, 1KiB 0.170, 4KiB 0.548, 64KiB 7.88
        staged: start 10.3, 4B 0.00738, 16B 0.00741, 100B 0.0247, 200B 0.0422, 256B 0.0466, 1KiB 0.191, 4KiB 0.670, 64KiB 9.48
      pageable-d2h:
        loop: start 8.3, 4B 0.00874, 16B 0.0467, 100B 0.455, 200B 0.401, 256B 0.0240, 1KiB 0.0909, 4KiB 0.356, 64KiB 5.69
        staged: start 9.8, 4B 0.00588, 16B 0.00654, 100B 0.0287, 200B 0.0676, 256B 0.0678, 1KiB 0.278, 4KiB 0.966, 64KiB 13.3
    staging:
      pageable-h2d: 128KiB 3 x 256KiB, 512KiB 3 x 512KiB, 2MiB 6 x 2MiB, 8MiB 4 x 2MiB, 32MiB 3 x 2MiB
      pageable-d2h: 128KiB 2 x 128KiB, 512KiB 16 x 512KiB, 2MiB 16 x 2MiB, 8MiB 16 x 2MiB, 32MiB 16 x 2MiB
    preferred:
      pageable-h2d:
        latency:
          1: best <= 46KiB < staged <= 76KiB < best <= 512KiB < staged
          2: best <= 256KiB < staged
          3: best <= 46KiB < staged
          8: staged
        throughput:
          1: best <= 38KiB < staged <= 76KiB < best <= 512KiB < staged
          2: best <= 256KiB < staged
          3: best <= 13824B < staged <= 19KiB < best <= 46KiB < staged
          8: best <= 256B < staged
          32: staged
        busy:
          1: best <= 46KiB < staged <= 76KiB < best <= 512KiB < staged
          2: best <= 256KiB < staged
          3: best <= 46KiB < staged
          8: staged
      pageable-d2h:
        latency:
          1: best <= 864KiB < staged
          2: staged <= 46KiB < best <= 256KiB < staged
          3: staged
        throughput:
          1: best <= 512KiB < staged
          2: staged
        busy:
          1: best <= 864KiB < staged
          2: staged <= 46KiB < best <= 256KiB < staged
          3: staged
    best:
      d2d:
        latency:
          2: kernel <= 184MiB < flag
        throughput:
          1: flag <= 4KiB < kernel <= 1728KiB < flag
          2: kernel <= 184MiB < flag
        busy:
          1: kernel
      h2d:
        latency:
          1: flag <= 4KiB < loop <= 38KiB < flag <= 5888KiB < loop <= 13824KiB < flag
          2: flag <= 5888B < kernel <= 27KiB < flag
          3: flag <= 1216B < kernel <= 27KiB < flag
          6: flag <= 216B < kernel <= 27KiB < flag <= 1216KiB < loop <= 2432KiB < flag
          12: kernel <= 128KiB < flag
          32: kernel <= 108KiB < flag <= 304KiB < kernel <= 1MiB < flag
          128: kernel <= 54KiB < flag
          640: kernel <= 1728KiB < flag
        throughput:
          3: flag <= 13824B < kernel <= 27KiB < flag
          6: kernel <= 27KiB < flag
          32: kernel <= 368KiB < flag
          128: kernel <= 152KiB < flag
          640: kernel <= 1216KiB < flag
        busy:
          1: flag <= 4KiB < loop <= 1MiB < flag
          2: flag <= 5888B < loop <= 13824B < flag
          3: flag <= 9728B < loop <= 27KiB < flag
          32: flag <= 9728B < loop <= 23KiB < flag
          128: flag <= 864B < kernel <= 27KiB < flag
          640: kernel <= 1728KiB < flag
      d2h:
        latency:
          12: kernel <= 152KiB < flag
        throughput:
          6: kernel <= 9728B < flag
          12: kernel <= 19KiB < flag
          32: kernel <= 128KiB < flag
        busy:
          640: kernel <= 54KiB < flag
      pageable-h2d:
        latency:
          1: flag <= 152KiB < loop <= 368KiB < flag <= 736KiB < loop <= 32MiB < flag
          2: flag <= 13824B < loop <= 4864KiB < flag
          32: flag
        throughput:
          1: flag <= 608KiB < loop <= 1728KiB < flag <= 5888KiB < loop <= 32MiB < flag
          2: flag <= 19KiB < loop <= 4MiB < flag
          8: flag <= 13824B < loop <= 4864KiB < flag
          32: flag
        busy:
          1: flag <= 152KiB < loop <= 368KiB < flag <= 736KiB < loop <= 32MiB < flag
          2: flag <= 13824B < loop <= 4864KiB < flag
          32: flag
      pageable-d2h:
        latency:
          1: loop <= 1MiB < flag <= 16MiB < loop
          2: loop <= 256KiB < flag
          3: loop
        throughput:
          1: loop
          2: loop <= 736KiB < flag
          3: loop
        busy:
          1: loop <= 1MiB < flag <= 16MiB < loop
          2: loop <= 256KiB < flag
          3: loop
    flag: {}
complete: true
