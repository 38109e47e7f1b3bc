# yaml-language-server: $schema=../schemas/policy.schema.json
version: 1

rules:
  # This account's quota has been raised.
  listener-quota: 'off'
  # Some management clusters still run a provider that writes v1 IDs.
  provider-id-format: warn
  # A control plane load balancer that is public by accident is never acceptable here.
  load-balancer-always-public: enforce

exceptions:
  - user: system:serviceaccount:velero:velero
    reason: A restore brings objects back as they were.
  - rule: selector-matches-nothing
    kind: IBMPowerVSCluster
    namespace: staging-*
    reason: The bootstrap machine is gone, and its listener goes with the next rebuild.
    expires: 2030-06-30
