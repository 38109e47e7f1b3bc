# Uses every key of version 1, and each way to write a mode, a pattern and an expiry.
version: 1
warnOnly: false
rules:
  listener-quota: 'off'
  selector-matches-nothing: off
  provider-id-format: warn
  load-balancer-always-public: enforce
exceptions:
  - user: system:serviceaccount:velero:*
    reason: A restore brings objects back as they were.
  - rule: selector-invalid
    namespace: staging-*
    reason: Staging is being migrated.
    expires: 2999-06-30
  - kind: IBMVPCCluster
    name: legacy
    reason: It is about to be deleted.
    expires: 2999-06-30T12:00:00+02:00
  - namespace: expired
    reason: This ended long ago.
    expires: 2020-01-01
