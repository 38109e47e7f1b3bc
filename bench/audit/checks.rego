# The checks behind the faults of fleet.js, for OPA. They are a small part of lbwarden's rules and know one API shape.
# Every look-up across objects goes through an index that is built once.
package audit

import data.listeners

clusters := [o | some o in input.items; o.kind == "IBMPowerVSCluster"]

machines := [o | some o in input.items; o.kind == "IBMPowerVSMachine"]

path(namespace, name) := concat("/", [namespace, name])

owners := {path(o.metadata.namespace, o.spec.infrastructureRef.name): o | some o in input.items; o.kind == "Cluster"}

# These two have the shape that OPA's comprehension indexing turns into one pass. Each key comes once, as
# setting a key again makes OPA rehash the whole object.
labels_by_cluster := {path(namespace, name): label_sets |
	some owner in owners
	namespace := owner.metadata.namespace
	name := owner.metadata.name
	label_sets := [labels |
		some j
		machines[j].metadata.namespace = namespace
		machines[j].metadata.labels["cluster.x-k8s.io/cluster-name"] = name
		labels := machines[j].metadata.labels
	]
}

holders := {id: ids |
	some id in {m.spec.providerID | some m in machines}
	ids := [j | some j; machines[j].spec.providerID = id]
}

finding(o, check) := concat(" ", [o.kind, o.metadata.namespace, o.metadata.name, check])

findings contains finding(c, check) if {
	some c in clusters
	owner := owners[path(c.metadata.namespace, c.metadata.name)]
	listener := c.spec.loadBalancers[_].provision.additionalListeners[_]
	some check in listener_faults(listener, owner)
}

findings contains finding(m, "provider-id") if {
	some m in machines
	not regex.match(`^ibmpowervs://[^/]+/[^/]+/[^/]*/[^/]+$`, m.spec.providerID)
}

findings contains finding(machines[i], "shared-id") if {
	some ids in holders
	count(ids) > 1
	some i in ids
}

listener_faults(listener, owner) := array.flatten([
	["api-port" | listener.port == object.get(owner.spec, ["clusterNetwork", "apiServerPort"], 6443)],
	["protocol" | listener.protocol != "tcp"],
	selector_faults(object.get(listener, "selector", {}), owner),
])

selector_faults(selector, owner) := [] if {
	count(selector) == 0
} else := ["selector"] if {
	listeners.malformed(selector)
} else := ["no-machine"] if {
	label_sets := labels_by_cluster[path(owner.metadata.namespace, owner.metadata.name)]
	count(label_sets) > 0
	not selects_any(selector, label_sets)
} else := []

selects_any(selector, label_sets) if {
	some labels in label_sets
	every key, value in object.get(selector, "matchLabels", {}) { labels[key] == value }
	every e in object.get(selector, "matchExpressions", []) { holds(e.operator, e, labels) }
}

holds("In", e, labels) if labels[e.key] in e.values

holds("NotIn", e, labels) if not object.get(labels, e.key, null) in e.values

holds("Exists", e, labels) if labels[e.key]

holds("DoesNotExist", e, labels) if not labels[e.key]
