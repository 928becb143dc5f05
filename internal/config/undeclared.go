package config

import (
	"iter"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

// reportUndeclared reports each reference to nothing, once for its module. It is an error
// where the engines are sure to raise one, since there is then no full plan to agree with.
func (l *loader) reportUndeclared() {
	usedProviders := l.usedProviderBlocks()
	seen := map[*Module]bool{}
	var warnings diag.List
	for _, c := range l.order {
		if seen[c.Module] {
			continue
		}
		seen[c.Module] = true
		for _, b := range c.Module.blocks {
			isPruned := b.Kind == target.Provider && !usedProviders[b]
			for r, at := range undeclaredIn(b) {
				name := target.NewBlock(target.Address{}, r.Kind, r.Name)
				d := diag.Errorf(diag.UndeclaredReference, "%s is not declared in this module", name).
					At(at).About(name).WithFix("declare it, or correct the reference")
				if !isPruned && !r.Unchecked {
					l.problems = append(l.problems, d)
					continue
				}
				d.Severity = diag.Warning
				warnings = append(warnings, d.WithDetail("The engine fails only if it comes to evaluate this expression."))
			}
		}
	}
	l.Warnings = append(l.Warnings, warnings[:min(len(warnings), maxProblems)]...)
}

func undeclaredIn(b *Block) iter.Seq2[summary.Ref, diag.Range] {
	return func(yield func(summary.Ref, diag.Range) bool) {
		for _, p := range b.Parts {
			for _, r := range p.Refs {
				if r.Undeclared && !yield(r, r.At.In(p.File)) {
					return
				}
			}
		}
	}
}

// usedProviderBlocks returns the provider blocks that something besides another provider needs.
func (l *loader) usedProviderBlocks() map[*Block]bool {
	var direct []target.Block
	used := map[*Block]bool{}
	for node := range l.Graph.Nodes(target.Provider) {
		for e := range l.Graph.Dependents(node.Block) {
			if e.From.Kind() != target.Provider {
				direct, used[l.Declared(node.Block)] = append(direct, node.Block), true
				break
			}
		}
	}
	for e := range l.Graph.Upstream(direct...) {
		if e.To.Kind() == target.Provider {
			used[l.Declared(e.To)] = true
		}
	}
	return used
}
