# The ten rules of ../custom-rules.yaml for a v1beta3 IBMPowerVSCluster. pepr-module.js has the same.
package custom

# The violations of one object, each with its rule, its load balancer and, for a listener rule, its port.
violations(object) := {{"rule": rule, "loadBalancer": entry.provision.name} |
	some entry in object.spec.loadBalancers
	some rule, broken in load_balancer_rules(object.metadata, entry.provision)
	broken
} | {{"rule": rule, "loadBalancer": entry.provision.name, "port": listener.port} |
	some entry in object.spec.loadBalancers
	some listener in listeners(entry.provision)
	some rule, broken in listener_rules(listener)
	broken
}

# The provider adds the API listener to every load balancer.
listeners(balancer) := array.concat([{"port": 6443}], object.get(balancer, "additionalListeners", []))

load_balancer_rules(metadata, balancer) := {
	"private-in-prod": [startswith(object.get(metadata, "namespace", ""), "prod-"), public] == [true, true],
	"named-after-source": startswith(balancer.name, concat("", [metadata.name, "-"])) == false,
	"no-scratch-names": regex.match(`-(tmp|scratch)[0-9]*$`, balancer.name),
	"few-listeners": count(ports) > 6,
	"not-frozen": object.get(metadata, ["labels", "example.com/decommissioned"], null) != null,
	"no-public-machine-config": [public, 22623 in ports] == [true, true],
} if {
	public := object.get(balancer, "type", "Public") != "Private"
	ports := [listener.port | some listener in listeners(balancer)]
}

ssh_selectors := {{"matchLabels": {"role": "bootstrap"}}, {"matchLabels": {"role": "control"}}}

listener_rules(listener) := {
	"ssh-to-few-machines": [listener.port, object.get(listener, "selector", {}) in ssh_selectors] == [22, false],
	"no-etcd-port": listener.port in {2379, 2380},
	"no-node-ports": [listener.port >= 30000, listener.port <= 32767] == [true, true],
	"no-plain-text-ports": listener.port in {21, 23, 80},
}
