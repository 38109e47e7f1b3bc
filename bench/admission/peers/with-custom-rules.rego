# Adds the ten custom rules to the checks of listeners.rego.
package system

faults contains sprintf("[%s] load balancer %s", [violation.rule, violation.loadBalancer]) if {
	some violation in data.custom.violations(input.request.object)
}
