groups:
  - name: lbwarden.webhook
    rules:
      - alert: LbwardenWebhookDown
        expr: absent(up{job="lbwarden-webhook"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No lbwarden webhook pod is up, so clusters, machines and hosted clusters cannot be changed.
      # Only the API server sees a call that never arrived.
      - alert: LbwardenWebhookFailingClosed
        expr: >-
          sum by (name) (rate(apiserver_admission_webhook_rejection_count{name=~".+[.]lbwarden[.]dev",
          error_type="calling_webhook_error"}[5m])) > 0
        for: 6m
        labels: {severity: critical}
        annotations:
          summary: The API server refuses writes because it cannot call {{ $labels.name }}.
      - alert: LbwardenWebhookFailingOpen
        expr: sum by (name) (rate(apiserver_admission_webhook_fail_open_count{name=~".+[.]lbwarden[.]dev"}[5m])) > 0
        for: 6m
        labels: {severity: warning}
        annotations:
          summary: The API server accepts writes unchecked because it cannot call {{ $labels.name }}.
      - alert: LbwardenWebhookSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(lbwarden_admission_duration_seconds_bucket[5m]))) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One admission review in a hundred takes over half a second.
      - alert: LbwardenPolicyInvalid
        expr: max(lbwarden_policy_stale) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The policy cannot be loaded. Running pods use the last good one, and new pods cannot start.
      - alert: LbwardenCertificateExpiring
        expr: min(lbwarden_certificate_expiry_timestamp_seconds > 0) - time() < 2 * 86400
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The webhook's certificate expires within two days.
      - alert: LbwardenCacheNotSynced
        expr: min by (job, kind) (lbwarden_cache_synced) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} cannot list {{ $labels.kind }} objects."
  - name: lbwarden.agent
    rules:
      - alert: LbwardenNoLeader
        expr: absent(lbwarden_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No lbwarden agent leads, so no load balancer is synced and nothing is audited.
      - alert: LbwardenLoadBalancerNotReady
        expr: max by (kind, namespace, name) (lbwarden_source_ready) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A load balancer of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is not active.
      # A new source is not serving until its first machine or pod is up, so only one that did serve is an outage.
      - alert: LbwardenServingStopped
        expr: >-
          max by (kind, namespace, name) (lbwarden_source_serving) == 0
          and max by (kind, namespace, name) (max_over_time(lbwarden_source_serving[1d])) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A listener of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has stopped serving clients.
      - alert: LbwardenNotServing
        expr: max by (kind, namespace, name) (lbwarden_source_serving) == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A listener of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has not been serving for an hour.
      - alert: LbwardenDrift
        expr: max by (kind, namespace, name) (lbwarden_source_pending_changes) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The cloud has differed from {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} for an hour.
      - alert: LbwardenSyncFailing
        expr: sum by (kind) (rate(lbwarden_reconciles_total{outcome="error"}[20m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The agent keeps failing to sync a {{ $labels.kind }}.
      - alert: LbwardenAuditErrors
        expr: sum by (rule, namespace) (lbwarden_audit_findings{severity="error"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Stored objects in {{ $labels.namespace }} break the rule {{ $labels.rule }}.
