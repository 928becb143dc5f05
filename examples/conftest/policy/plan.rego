package main

# A failed analysis is a document too, and has no changes to object to.
deny contains "the input is not the analysis of a plan" if not analysis

analysis if {
	startswith(input.format_version, "1.")
	is_array(input.changes)
}

deny contains "the plan is errored" if input.errored

deny contains sprintf("%s is deferred", [change.address]) if some change in input.deferred

deny contains sprintf("%s has an unknown action", [change.address]) if {
	some change in input.changes
	change.action == "unknown"
}

# destroys covers both replace orders and deposed objects.
deny contains sprintf("%s must not be destroyed", [change.address]) if {
	some change in input.changes
	change.destroys
	contains(change.address, ".database")
}

warn contains sprintf("%s changes %d more resources", [cascade.steps[0].address, cascade.size]) if {
	some cascade in input.cascades
	cascade.size > 1
}
