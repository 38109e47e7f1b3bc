# yaml-language-server: $schema=../../schemas/policy.schema.json
# Copy the rules that you need. To test them: lbwarden rules --policy examples/policies/policy.yaml --test examples/policies
version: 1

customRules:
  - id: private-in-prod
    for: loadBalancer
    namespace: prod-*
    require: '!loadBalancer.public'
    message: Load balancers in production must be private
    fix: make it private, or ask for an exception

  - id: ssh-to-bootstrap-only
    for: listener
    require: listener.port != 22 || listener.selector == 'role=bootstrap'
    message: Port 22 may reach only the bootstrap machine
    fix: select role=bootstrap, or remove the listener

  - id: allowed-ports
    for: listener
    require: listener.api || listener.port in [22, 80, 443, 22623]
    message: The port is not on the list of allowed ports
    fix: use 22, 80, 443 or 22623

  # An empty list means that the user's own security groups decide, which this rule does not accept.
  # IBM's own controller ignores source ranges, so a public Service that it serves always breaks the rule.
  - id: source-ranges-required
    for: listener
    kind: Service
    require: >-
      !loadBalancer.public || (size(listener.sourceRanges) > 0 && listener.sourceRanges.all(range,
      ['198.51.100.0/24', '203.0.113.0/24'].exists(office, cidrContains(office, range))))
    message: A public Service may admit only the office networks
    fix: use the class lbwarden.dev/ibm-vpc, with loadBalancerSourceRanges inside 198.51.100.0/24 or 203.0.113.0/24

  # Without the first test, a load balancer that names no subnet would pass, and the provider would choose one.
  - id: allowed-subnets
    for: loadBalancer
    namespace: prod-*
    require: size(loadBalancer.subnets) > 0 && loadBalancer.subnets.all(subnet, subnet.matches('^prod-edge-[1-3]$'))
    message: Load balancers in production must be in the edge subnets
    fix: name one or more of prod-edge-1, prod-edge-2 and prod-edge-3

  - id: no-public-control-ports
    for: listener
    require: '!loadBalancer.public || !(listener.port in [2379, 2380, 22623, 22624])'
    message: The machine config server and etcd must not be public
    fix: move the listener to a private load balancer

overrides:
  - {namespace: dev-*, mode: warn}
