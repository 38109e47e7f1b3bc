# The checks of admission-listeners.rego, rewritten for speed: one pass over the List, and no messages.
package listeners

findings contains concat(" ", [c.kind, c.metadata.namespace, c.metadata.name, check]) if {
	some c in input.items
	listeners := c.spec.loadBalancers[_].provision.additionalListeners
	some index, listener in listeners
	some check in faults(listener, array.slice(listeners, 0, index))
}

faults(listener, earlier) := array.flatten([
	["port-range" | not valid_port(listener.port)],
	["api-port" | listener.port == 6443],
	["port-twice" | earlier[_].port == listener.port],
	["protocol" | listener.protocol != "tcp"],
	["selector" | malformed(listener.selector)],
	["contradiction" | some e in listener.selector.matchExpressions; excludes(e, listener.selector.matchLabels[e.key])],
])

valid_port(port) if {
	port >= 1
	port <= 65535
}

excludes(e, _) if e.operator == "DoesNotExist"

excludes(e, value) if {
	e.operator == "NotIn"
	value in e.values
}

excludes(e, value) if {
	e.operator == "In"
	not value in e.values
}

valid_key(key) if regex.match(`^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$`, key)

valid_value(value) if regex.match(`^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$`, value)

valid_label(key, value) if {
	valid_key(key)
	valid_value(value)
}

valid_expression(e) if {
	e.operator in {"In", "NotIn"}
	count(e.values) > 0
	valid_key(e.key)
	every value in e.values { valid_value(value) }
}

valid_expression(e) if {
	e.operator in {"Exists", "DoesNotExist"}
	not e.values[0]
	valid_key(e.key)
}

malformed(selector) if {
	some key, value in selector.matchLabels
	not valid_label(key, value)
}

malformed(selector) if {
	some e in selector.matchExpressions
	not valid_expression(e)
}
