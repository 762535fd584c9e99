# For `promtool test rules`. Each case lists every alert that fires, so it also shows that the others
# stay quiet.
rule_files: [../chart/alerts.yaml]

tests:
  - name: a flash sale, a restarting replica and one failed commit alert nobody
    interval: 1m
    input_series:
      - &order { series: 'tandem_ready{job="tandem-order"}', values: 1x90 }
      - &inventory { series: 'tandem_ready{job="tandem-inventory"}', values: 1x90 }
      - { series: 'tandem_ready{job="tandem-order", pod="new"}', values: 0x20 }
      - { series: 'tandem_calls_total{job="tandem-order", reason="OK"}', values: 0+100x20 }
      - { series: 'tandem_calls_total{job="tandem-order", reason="OUT_OF_STOCK"}', values: 0+9000x20 }
      - { series: 'tandem_calls_total{job="tandem-order", reason="INTERNAL"}', values: 0+1x20 }
      - { series: 'tandem_overload_refusals_total{job="tandem-order"}', values: 0x17 500x2 }
      - { series: 'tandem_commit_failures_total{job="tandem-order"}', values: 0x17 1x2 }
      - { series: 'tandem_compensations_total{job="tandem-order"}', values: 0x17 3x2 }
      - { series: 'tandem_inventory_replicas_reachable{job="tandem-order"}', values: 2x19 0 }
      - { series: 'tandem_pending_stock_update_oldest_age_seconds{job="tandem-order"}', values: 4x20 }
      - { series: 'tandem_commit_duration_seconds_bucket{job="tandem-order", le="0.25"}', values: 0+95x20 }
      - { series: 'tandem_commit_duration_seconds_bucket{job="tandem-order", le="+Inf"}', values: 0+100x20 }
      - { series: 'kube_job_failed{job_name="tandem-audit-1", condition="false"}', values: 1x20 }
    promql_expr_test:
      - { expr: &firing 'count by (alertname, job) (ALERTS{alertstate="firing"})', eval_time: 20m, exp_samples: [] }

  - name: one service is gone
    interval: 1m
    input_series:
      - *order
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 6m
        exp_samples: [{ labels: '{alertname="TandemAbsent"}', value: 1 }]

  - name: every replica of a service has lost its database
    interval: 1m
    input_series:
      - *order
      - { series: 'tandem_ready{job="tandem-inventory"}', values: 1x4 0x9 }
    promql_expr_test:
      - { expr: *firing, eval_time: 5m, exp_samples: [] }
      - expr: *firing
        eval_time: 6m
        exp_samples: [{ labels: '{alertname="TandemNotReady", job="tandem-inventory"}', value: 1 }]

  - name: one order replica is cut off from inventory
    interval: 1m
    input_series:
      - *order
      - *inventory
      - { series: 'tandem_inventory_replicas_reachable{job="tandem-order", pod="a"}', values: 2x9 }
      - { series: 'tandem_inventory_replicas_reachable{job="tandem-order", pod="b"}', values: 0x9 }
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: [{ labels: '{alertname="TandemInventoryUnreachable", job="tandem-order"}', value: 1 }]

  - name: two calls in a hundred fail
    interval: 1m
    input_series:
      - *order
      - *inventory
      - { series: 'tandem_calls_total{job="tandem-order", reason="OK"}', values: 0+98x20 }
      - { series: 'tandem_calls_total{job="tandem-order", reason="DATABASE_UNAVAILABLE"}', values: 0+2x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - expr: *firing
        eval_time: 12m
        exp_samples: [{ labels: '{alertname="TandemCallsFailing", job="tandem-order"}', value: 1 }]

  - name: a stock update grows old
    interval: 1m
    input_series:
      - *order
      - *inventory
      - { series: 'tandem_pending_stock_update_oldest_age_seconds{job="tandem-order"}', values: 0+60x9 }
    promql_expr_test:
      - { expr: *firing, eval_time: 5m, exp_samples: [] }
      - expr: *firing
        eval_time: 7m
        exp_samples: [{ labels: '{alertname="TandemStockUpdateStuck", job="tandem-order"}', value: 1 }]

  - name: orders abort steadily
    interval: 1m
    input_series:
      - *order
      - *inventory
      - { series: 'tandem_compensations_total{job="tandem-order"}', values: 0+2x20 }
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{ labels: '{alertname="TandemOrdersAborted", job="tandem-order"}', value: 1 }]

  - name: overload lasts
    interval: 1m
    input_series:
      - *order
      - *inventory
      - { series: 'tandem_overload_refusals_total{job="tandem-order"}', values: 0+50x9 }
    promql_expr_test:
      - expr: *firing
        eval_time: 7m
        exp_samples: [{ labels: '{alertname="TandemOverloaded", job="tandem-order"}', value: 1 }]

  - name: one commit in five is slow
    interval: 1m
    input_series:
      - *order
      - *inventory
      - { series: 'tandem_commit_duration_seconds_bucket{job="tandem-inventory", le="0.25"}', values: 0+80x20 }
      - { series: 'tandem_commit_duration_seconds_bucket{job="tandem-inventory", le="0.5"}', values: 0+100x20 }
      - { series: 'tandem_commit_duration_seconds_bucket{job="tandem-inventory", le="+Inf"}', values: 0+100x20 }
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples: [{ labels: '{alertname="TandemCommitsSlow", job="tandem-inventory"}', value: 1 }]

  - name: commits keep failing
    interval: 1m
    input_series:
      - *order
      - *inventory
      - { series: 'tandem_commit_failures_total{job="tandem-inventory"}', values: 0+1x20 }
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples: [{ labels: '{alertname="TandemCommitsFailing", job="tandem-inventory"}', value: 1 }]

  - name: a single refused payment alerts for an hour
    interval: 1m
    input_series:
      - *order
      - *inventory
      - { series: 'tandem_foreign_currency_payments_total{job="tandem-order"}', values: 0x4 1x85 }
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: [{ labels: '{alertname="TandemPaymentRefused", job="tandem-order"}', value: 1 }]
      - { expr: *firing, eval_time: 70m, exp_samples: [] }

  - name: the audit fails
    interval: 1m
    input_series:
      - *order
      - *inventory
      - { series: 'kube_job_failed{job_name="tandem-audit-1", condition="true"}', values: 1x9 }
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: [{ labels: '{alertname="TandemAuditFailed"}', value: 1 }]
