package randomws

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

// FirstChecked is the seed from which cases also have validations, preconditions
// and postconditions. Three in four of them are keyed, and half are tangled.
const FirstChecked = 4_000_000

// condition holds whatever it reads, until Case.Breaking names it.
type condition struct {
	id    int // 0 is for no condition
	reads []ref
	// isPost makes it a postcondition, where the block can have one.
	isPost bool
	// isNew leaves it out before the edit.
	isNew bool
	// byVariable says that a value in the variable file breaks it, and not an edit to its own text.
	byVariable bool
}

// validated are the variables of every module. A caller makes the first two from anything, and passes the third on.
var validated = [...]string{"a", "b", "size"}

func (g generator) addConditions(c *Case) {
	c.isChecked = true
	count := 0
	next := func() condition {
		count++
		return condition{id: count, isPost: g.chance(40), isNew: g.chance(20), byVariable: g.chance(40)}
	}
	for m, items := range c.modules {
		for v := range validated {
			if g.chance(25) {
				c.validations[m][v] = next()
			}
		}
		for i := range items {
			it := &items[i]
			if it.kind == local || it.kind == call || !g.chance(25) {
				continue
			}
			it.condition = next()
			it.condition.reads = g.refs(items[:i], 2)
			if c.catalog != nil && g.chance(40) {
				for k := range it.condition.reads {
					it.condition.reads[k].access, it.condition.reads[k].key = 1+g.IntN(1000), g.IntN(1000)
				}
			}
		}
	}
}

// Breaking returns the case in which a condition fails after the edit, wherever its operands are known.
func (c Case) Breaking(condition Condition) Case {
	c.broken = condition.id
	return c
}

// Drifted returns the state that every data source reads, as someone else has changed it.
func Drifted() enginetest.Files {
	return enginetest.Files{otherStateFile: otherState(`{"v": {"value": "drifted", "type": "string"}}`)}
}

const otherStateFile = "other.json"

func otherState(outputs string) string {
	return `{"version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "other", "outputs": ` + outputs + `, "resources": []}`
}

const messageFormat = "Condition %d fails."

func (c Case) conditions() (all []condition) {
	for m, items := range c.modules {
		all = append(all, c.validations[m][:]...)
		for _, it := range items {
			all = append(all, it.condition)
		}
	}
	return slices.DeleteFunc(all, func(each condition) bool { return each.id == 0 })
}

// breakingValue returns the line of the variable file that breaks a condition, or "".
func (c Case) breakingValue() string {
	if slices.ContainsFunc(c.conditions(), func(each condition) bool { return each.id == c.broken && each.byVariable }) {
		return fmt.Sprintf("broken = %d\n", c.broken)
	}
	return ""
}

// conditionBlock returns "" if the side has no such condition. An engine wants one to read something, so it gets an operand.
func (w *writer) conditionBlock(blockType string, c condition, operand string) string {
	if c.id == 0 || c.isNew && w.side == 0 {
		return ""
	}
	const tooLong = "1000000"
	least := "0"
	if c.byVariable {
		least = fmt.Sprintf("(var.broken == %d ? %s : 0)", c.id, tooLong)
	} else if c.id == w.broken && w.side == 1 {
		least = tooLong
	}
	operands := strings.Join(append([]string{operand}, w.terms(c.reads)...), ", ")
	return fmt.Sprintf("%s {\n      condition = length(jsonencode([%s])) > %s\n      error_message = %q\n    }",
		blockType, operands, least, fmt.Sprintf(messageFormat, c.id))
}

func (w *writer) conditionOf(it item) string {
	switch {
	case it.condition.isPost && it.kind == resource:
		return w.conditionBlock("postcondition", it.condition, nth(it.condition.id, "self.input", "self.id"))
	case it.condition.isPost && it.kind == data:
		return w.conditionBlock("postcondition", it.condition, "self.outputs.v")
	}
	return w.conditionBlock("precondition", it.condition, nth(it.condition.id, "var.size", "terraform.workspace"))
}

func (w *writer) variables() {
	defaults := [...]string{"", `default = "b"`, fmt.Sprint("default = ", w.size[w.side])}
	for v, name := range validated {
		if validation := w.conditionBlock("validation", w.validations[w.module][v], "var."+name); validation != "" {
			w.line("variable %q {\n  %s\n  %s\n}", name, defaults[v], validation)
		} else {
			w.line("variable %q { %s }", name, defaults[v])
		}
	}
	if w.isChecked {
		w.line(`variable "broken" { default = 0 }`)
	}
}
