package slice

import (
	"fmt"
	"strings"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/target"
)

// Under -target the engines drop each value that no target depends on. So the slice gets a resource without instances, such as
//
//	resource "terraform_data" "tfclosure_evaluates" {
//	  count      = 0
//	  depends_on = [local.names, module.label["any"].id]
//	}
//
// and a target that names it has those values evaluated, in every module instance of the slice.

const evaluatorFile, evaluatorName = "tfclosure_evaluates.tf", "tfclosure_evaluates"

// Evaluator returns the resource that depends on a value of Request.Evaluated.
func Evaluator(value target.Block) target.Block {
	module := value.Module()
	if value.Kind() == target.Output {
		module = module.Parent()
	}
	return target.NewBlock(module, target.Resource, "terraform_data."+evaluatorName)
}

// evaluatorsOf returns the text of a file for each module that needs one.
func evaluatorsOf(t *config.Tree, values []target.Block) map[target.Address][]byte {
	references := map[target.Address][]string{}
	for _, value := range values {
		reference := target.NewBlock(target.Address{}, value.Kind(), value.Name()).String()
		if value.Kind() == target.Output {
			call, _ := t.Graph.Node(value.Module().Block())
			key := map[graph.Repetition]string{graph.Count: "[0]", graph.ForEach: `["any"]`}[call.Repetition]
			reference = "module." + call.Block.Name() + key + "." + value.Name()
		}
		module := Evaluator(value).Module()
		references[module] = append(references[module], reference)
	}
	files := map[target.Address][]byte{}
	for module, all := range references {
		files[module] = fmt.Appendf(nil, "resource \"terraform_data\" %q {\n  count      = 0\n  depends_on = [%s]\n}\n", evaluatorName, strings.Join(all, ", "))
	}
	return files
}
