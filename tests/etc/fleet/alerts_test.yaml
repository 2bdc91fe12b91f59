# For `promtool test rules`.
rule_files: [../../../etc/fleet/alerts.yaml]
evaluation_interval: 5m
tests:
  - name: a slow link alerts until it recovers, and only on a GPU that is present
    interval: 5m
    input_series:
      - {series: 'copytune_unwell{instance="a", uuid="1", cuda="13.2", route="h2d"}', values: 0 1 1 0}
      - {series: 'copytune_unwell{instance="a", uuid="1", cuda="13.0", route="h2d"}', values: 1x3}
      - {series: 'copytune_gpu_present{instance="a", uuid="1", cuda="13.2"}', values: 1x3}
      - {series: 'copytune_gpu_present{instance="a", uuid="1", cuda="13.0"}', values: 0x3}
    alert_rule_test:
      - {eval_time: 0m, alertname: CopytuneGpuUnwell, exp_alerts: []}
      - eval_time: 10m
        alertname: CopytuneGpuUnwell
        exp_alerts:
          - exp_labels: {instance: a, uuid: "1", cuda: "13.2", route: h2d, severity: warning}
            exp_annotations:
              summary: "a: h2d is far too slow on 1"
              description: Run 'copytune show' there. After a repair run 'copytune probe', or else 'copytune accept'.
      - {eval_time: 15m, alertname: CopytuneGpuUnwell, exp_alerts: []}

  - name: each other rule fires once its time has passed
    interval: 5m
    input_series:
      - {series: 'copytune_gpu_present{instance="a", uuid="1", cuda="13.2"}', values: 1x2020}
      - {series: 'copytune_unwell{instance="a", uuid="1", cuda="13.2", route="pageable-h2d"}', values: 1x2020}
      - {series: 'copytune_dropped{instance="a", uuid="1", cuda="13.2", strategy="kernel"}', values: 1x2020}
      - {series: 'copytune_gpus{instance="a"}', values: 8 0x2020}
      - {series: 'copytune_fault{instance="a", uuid="3", cuda="13.2", kind="missing"}', values: 0x9 1x50 0x1960}
      - {series: 'copytune_fault{instance="a", uuid="1", cuda="13.2", kind="narrow link"}', values: 0x9 1x50 0x1960}
      - {series: 'copytune_entry_applies{instance="a", uuid="2", cuda="13.2"}', values: 0x2020}
      - {series: 'copytune_stale{instance="a", uuid="2", cuda="13.2"}', values: 1x2020}
      - {series: 'copytune_held{instance="a"}', values: 1x2020}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - &wrong {labels: '{alertname="CopytuneCopiesWrongly"}', value: 1}
      - expr: *firing
        eval_time: 2h
        exp_samples:
          - *wrong
          - &bare {labels: '{alertname="CopytuneNoEntry"}', value: 1}
          - {labels: '{alertname="CopytuneGpuMissing"}', value: 1}
          - {labels: '{alertname="CopytuneNarrowLink"}', value: 1}
          - {labels: '{alertname="CopytuneNoGpu"}', value: 1}
      - expr: *firing
        eval_time: 7d5m
        exp_samples:
          - *wrong
          - *bare
          - {labels: '{alertname="CopytunePageableUnwell"}', value: 1}
          - {labels: '{alertname="CopytuneStale"}', value: 1}
          - {labels: '{alertname="CopytuneHeld"}', value: 1}

  - name: a healthy host raises nothing
    interval: 5m
    input_series:
      - {series: 'copytune_gpu_present{instance="a", uuid="1", cuda="13.2"}', values: 1x200}
      - {series: 'copytune_unwell{instance="a", uuid="1", cuda="13.2", route="h2d"}', values: 0x200}
      - {series: 'copytune_dropped{instance="a", uuid="1", cuda="13.2", strategy="kernel"}', values: 0x200}
      - {series: 'copytune_gpus{instance="a"}', values: 8x200}
      - {series: 'copytune_entry_applies{instance="a", uuid="1", cuda="13.2"}', values: 1x200}
      - {series: 'copytune_stale{instance="a", uuid="1", cuda="13.2"}', values: 0x200}
      - {series: 'copytune_held{instance="a"}', values: 0x200}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 15h, exp_samples: []}
