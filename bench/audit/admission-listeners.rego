# Runs the admission benchmark's listener policy, unchanged, over each item of a List, as a policy audit does.
package admission_listeners

findings contains concat(" ", [c.kind, c.metadata.namespace, c.metadata.name, check]) if {
	some c in input.items
	faults := data.system.faults with input as {"request": {"object": c}}
	some fault in faults
	check := checks[split(fault, ": ")[1]]
}

checks := {
	"the port is the API server's": "api-port",
	"the protocol must be tcp": "protocol",
	"a label is not valid": "selector",
	"an expression is not valid": "selector",
}
