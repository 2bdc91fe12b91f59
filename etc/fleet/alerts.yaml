# Prometheus alerting rules for the metrics of copytuned. Name this file under rule_files.
groups:
  - name: copytune
    rules:
      - alert: CopytuneGpuUnwell
        expr: copytune_unwell{route!~"pageable-.*"} == 1 and on (instance, uuid, cuda) copytune_gpu_present == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.route }} is far too slow on {{ $labels.uuid }}"
          description: Run 'copytune show' there. After a repair run 'copytune probe', or else 'copytune accept'.

      # Jobs on the host's other GPUs can slow these, so they must outlast further probes.
      - alert: CopytunePageableUnwell
        expr: copytune_unwell{route=~"pageable-.*"} == 1 and on (instance, uuid, cuda) copytune_gpu_present == 1
        for: 13h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.route }} has slowed on {{ $labels.uuid }}"
          description: Look at the load on the CPUs, and at the limits of the service.

      - alert: CopytuneCopiesWrongly
        expr: copytune_dropped == 1 and on (instance, uuid, cuda) copytune_gpu_present == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.strategy }} copied wrong bytes on {{ $labels.uuid }}"
          description: Check the GPU's memory and its driver.

      - alert: CopytuneGpuMissing
        expr: copytune_fault{kind="missing"} == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: GPU {{ $labels.pci }} has vanished"
          description: Run 'copytune check --health' there, and look for Xid errors in the kernel log.

      - alert: CopytuneNoGpu
        expr: copytune_gpus == 0 and max_over_time(copytune_gpus[1d]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} no longer has a usable GPU"
          description: The service's status says why.

      - alert: CopytuneNarrowLink
        expr: copytune_fault{kind="narrow link"} == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: the PCIe link of GPU {{ $labels.pci }} has lost lanes"
          description: Run 'copytune check --health' there. After a repair run 'copytune probe', or else 'copytune accept'.

      - alert: CopytuneNoEntry
        expr: copytune_entry_applies == 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.uuid }} gets the fixed rule under CUDA {{ $labels.cuda }}"
          description: The service's status says why it has not been measured.

      - alert: CopytuneStale
        expr: copytune_stale == 1
        for: 7d
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }}: the entry of {{ $labels.uuid }} has been stale for a week"
          description: The GPU may never be idle. Run 'copytune probe' between jobs.

      - alert: CopytuneHeld
        expr: copytune_held == 1
        for: 7d
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} has been held since a rollback for a week"
          description: Its GPUs' health is not being measured. 'copytune probe' ends the hold.
