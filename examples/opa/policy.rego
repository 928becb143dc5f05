package gate

deny contains "the plan is errored" if input.errored

deny contains sprintf("%s has an unknown action", [change.address]) if {
	some change in input.changes
	change.action == "unknown"
}

deny contains sprintf("%s needs prevent_destroy", [change.address]) if {
	some change in input.changes
	contains(change.address, ".database")
	not change.lifecycle.prevent_destroy
}

deny contains sprintf("%s changes %d more resources", [cascade.steps[0].address, cascade.size]) if {
	some cascade in input.cascades
	cascade.size > 10
}
