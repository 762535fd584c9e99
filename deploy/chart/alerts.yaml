# Prometheus rules for scrape jobs named tandem-order and tandem-inventory. The chart narrows every
# selector that starts with `{job=~"tandem-` or `{job_name=~"tandem-` to its own release.
groups:
  - name: tandem
    rules:
      - alert: TandemAbsent
        expr: absent(tandem_ready{job=~"tandem-order"}) or absent(tandem_ready{job=~"tandem-inventory"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: One of the two services has no replica that Prometheus can scrape.
          action: Check that its pods are running, and that Prometheus may reach their admin port.

      - alert: TandemNotReady
        expr: max by (namespace, job) (tandem_ready{job=~"tandem-(order|inventory)"}) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No replica of {{ $labels.job }} can reach its database.
          action: Check the database; the service's log gives the cause. It recovers with no restart.

      - alert: TandemInventoryUnreachable
        expr: min by (namespace, job) (tandem_inventory_replicas_reachable{job=~"tandem-order"}) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A replica of {{ $labels.job }} reaches no inventory replica, and refuses new orders.
          action: Check inventory's pods, then DNS, network policies and the certificate.

      - alert: TandemCallsFailing
        expr: |
          sum by (namespace, job) (rate(tandem_calls_total{job=~"tandem-(order|inventory)", reason=~"INTERNAL|CREATION_ABORTED|.+_UNAVAILABLE"}[5m]))
            / sum by (namespace, job) (rate(tandem_calls_total{job=~"tandem-(order|inventory)"}[5m])) > 0.01
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.job }} fails {{ $value | humanizePercentage }} of its calls."
          action: Split tandem_calls_total by reason to see what is at fault, then read the log.

      - alert: TandemStockUpdateStuck
        expr: max by (namespace, job) (tandem_pending_stock_update_oldest_age_seconds{job=~"tandem-order"}) > 300
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: An order has waited {{ $value | humanizeDuration }} for inventory to confirm a change.
          action: Run `tandem order list --stock-update-pending`, then `tandem explain` on an order.

      - alert: TandemOrdersAborted
        expr: sum by (namespace, job) (increase(tandem_compensations_total{job=~"tandem-order"}[10m])) > 10
        labels: { severity: warning }
        annotations:
          summary: Orders are being aborted because inventory does not answer in time.
          action: Check inventory's commit time, and that it accepts order-svc's token. Stock returns by itself.

      - alert: TandemOverloaded
        expr: sum by (namespace, job) (rate(tandem_overload_refusals_total{job=~"tandem-(order|inventory)"}[2m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} keeps refusing calls for overload."
          action: Add replicas if its pods are short of CPU. If commits are slow, more replicas will not help.

      - alert: TandemCommitsSlow
        expr: |
          histogram_quantile(0.9, sum by (namespace, job, le) (rate(tandem_commit_duration_seconds_bucket{job=~"tandem-(order|inventory)"}[5m]))) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One commit in ten of {{ $labels.job }} takes more than 250 ms.
          action: Check the database's disk and standby, and look for long transactions in pg_stat_activity.

      - alert: TandemCommitsFailing
        expr: sum by (namespace, job) (rate(tandem_commit_failures_total{job=~"tandem-(order|inventory)"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Commits of {{ $labels.job }} keep failing.
          action: Search its log for "a commit failed", which gives the error and the rows.

      - alert: TandemPaymentRefused
        expr: sum by (namespace, job) (increase(tandem_foreign_currency_payments_total{job=~"tandem-order"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: A payment came in a currency other than its order's, and was not recorded.
          action: Find it in order-svc's log, and refund it at the payment provider.

      # This metric comes from kube-state-metrics.
      - alert: TandemAuditFailed
        expr: max by (namespace, job_name) (kube_job_failed{job_name=~"tandem-audit-.+", condition="true"}) == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job_name }} found that orders and stock disagree, or could not finish."
          action: Read the Job's log, run `tandem audit --repair` if it says so, then delete the Job.
