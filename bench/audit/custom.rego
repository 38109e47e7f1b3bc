# Runs the ten custom rules of the admission benchmark over a List.
package custom_audit

findings contains concat(" ", [c.kind, c.metadata.namespace, c.metadata.name, violation.rule]) if {
	some c in input.items
	c.kind == "IBMPowerVSCluster"
	some violation in data.custom.violations(c)
}
