# The listener checks for a v1beta3 IBMPowerVSCluster. pepr-module.js has the same.
package system

main := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}

response := {"uid": input.request.uid, "allowed": true} if count(faults) == 0

else := {"uid": input.request.uid, "allowed": false, "status": {"code": 403, "message": concat("\n", faults)}}

spec := input.request.object.spec

listeners contains {"at": [i, j], "balancer": entry.provision.name, "listener": listener} if {
	some i, entry in spec.loadBalancers
	some j, listener in entry.provision.additionalListeners
}

fault(item, message) := sprintf("spec.loadBalancers[%d].provision.additionalListeners[%d]: %s", [item.at[0], item.at[1], message])

faults contains fault(item, "the port is out of range") if {
	some item in listeners
	not valid_port(item.listener.port)
}

faults contains fault(item, "the port is the API server's") if {
	some item in listeners
	item.listener.port == spec.controlPlaneEndpoint.port
}

faults contains fault(item, "the port is used twice") if {
	some item in listeners
	some k, earlier in spec.loadBalancers[item.at[0]].provision.additionalListeners
	k < item.at[1]
	earlier.port == item.listener.port
}

faults contains fault(item, "the protocol must be tcp") if {
	some item in listeners
	item.listener.protocol != "tcp"
}

faults contains fault(item, "a label is not valid") if {
	some item in listeners
	some key, value in item.listener.selector.matchLabels
	not valid_label(key, value)
}

faults contains fault(item, "an expression is not valid") if {
	some item in listeners
	some expression in item.listener.selector.matchExpressions
	not valid_expression(expression)
}

faults contains fault(item, "the selector contradicts itself") if {
	some item in listeners
	some expression in item.listener.selector.matchExpressions
	excludes(expression, item.listener.selector.matchLabels[expression.key])
}

faults contains fault(item, "the selector cannot change") if {
	not input.request.object.metadata.annotations["lbwarden.dev/sync"]
	some item in listeners
	some entry in input.request.oldObject.spec.loadBalancers
	entry.provision.name == item.balancer
	some old in entry.provision.additionalListeners
	old.port == item.listener.port
	old.selector != item.listener.selector
}

valid_port(port) if {
	port >= 1
	port <= 65535
}

valid_key(key) if regex.match(`^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$`, key)

valid_value(value) if regex.match(`^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$`, value)

valid_label(key, value) if {
	valid_key(key)
	valid_value(value)
}

valid_expression(expression) if {
	expression.operator in {"In", "NotIn"}
	valid_key(expression.key)
	count(expression.values) > 0
	every value in expression.values { valid_value(value) }
}

valid_expression(expression) if {
	expression.operator in {"Exists", "DoesNotExist"}
	valid_key(expression.key)
	not expression.values[0]
}

excludes(expression, _) if expression.operator == "DoesNotExist"

excludes(expression, value) if {
	expression.operator == "NotIn"
	value in expression.values
}

excludes(expression, value) if {
	expression.operator == "In"
	not value in expression.values
}
