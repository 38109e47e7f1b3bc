# The ten custom rules of the benchmarks. peers/custom-rules.rego and peers/pepr-module.js have the same ten.
# None reads `backends`, as the peers cannot tell which machines a listener reaches.
version: 1
customRules:
  - id: private-in-prod
    for: loadBalancer
    require: "!(source.namespace.startsWith('prod-') && loadBalancer.public)"
    message: Load balancers in production must be private
  - id: named-after-source
    for: loadBalancer
    require: loadBalancer.name.startsWith(source.name + '-')
    message: The name of a load balancer must start with that of its cluster
  - id: no-scratch-names
    for: loadBalancer
    require: "!loadBalancer.name.matches('-(tmp|scratch)[0-9]*$')"
    message: The name of a load balancer must not mark it as temporary
  - id: few-listeners
    for: loadBalancer
    require: loadBalancer.listeners.size() <= 6
    message: A load balancer may have at most six listeners
  - id: not-frozen
    for: loadBalancer
    require: "!('example.com/decommissioned' in source.labels)"
    message: A decommissioned cluster must have no load balancers
  - id: no-public-machine-config
    for: loadBalancer
    require: '!loadBalancer.public || loadBalancer.listeners.all(l, l.port != 22623)'
    message: The machine config port must not be public
  - id: ssh-to-few-machines
    for: listener
    require: listener.port != 22 || listener.selector in ['role=bootstrap', 'role=control']
    message: Port 22 may reach only bootstrap or control plane machines
  - id: no-etcd-port
    for: listener
    require: listener.port != 2379 && listener.port != 2380
    message: etcd must not be behind a load balancer
  - id: no-node-ports
    for: listener
    require: listener.port < 30000 || listener.port > 32767
    message: A listener must not use a port from the node port range
  - id: no-plain-text-ports
    for: listener
    require: '!(listener.port in [21, 23, 80])'
    message: FTP, Telnet and plain HTTP are not allowed
