package randomws

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

// Before returns the files that are applied first.
func (c Case) Before() enginetest.Files { return c.files(0) }

// After returns the edited files.
func (c Case) After() enginetest.Files { return c.files(1) }

// Tainted returns the root resources whose first instances are tainted before the edit.
func (c Case) Tainted() (addresses []string) {
	for _, it := range c.modules[0] {
		if it.tainted && it.kind == resource && it.before != nil {
			addresses = append(addresses, "terraform_data."+it.before.name+it.before.firstKey())
		}
	}
	return addresses
}

// Installed returns what init would write for both sides, which spares running it.
func (c Case) Installed() enginetest.Files {
	records := []string{`{"Key": "", "Source": "", "Dir": "."}`}
	var visit func(prefix string, module int)
	visit = func(prefix string, module int) {
		for _, it := range c.modules[module] {
			for _, s := range []*shape{it.before, it.after} {
				if it.kind != call || s == nil {
					continue
				}
				record := fmt.Sprintf(`{"Key": %q, "Source": %q, "Dir": "m%d"}`, prefix+s.name, source(module, it.callee), it.callee)
				if !slices.Contains(records, record) {
					records = append(records, record)
					visit(prefix+s.name+".", it.callee)
				}
			}
		}
	}
	visit("", 0)
	return enginetest.Files{".terraform/modules/modules.json": `{"Modules": [` + strings.Join(records, ", ") + "]}"}
}

func source(caller, callee int) string {
	if caller == 0 {
		return fmt.Sprint("./m", callee)
	}
	return fmt.Sprint("../m", callee)
}

func (s *shape) firstKey() string {
	switch {
	case s.repetition == single:
		return ""
	case s.repetition == keyed, s.repetition.isByEntry():
		return `["k0"]`
	}
	return "[0]"
}

func (c Case) files(side int) enginetest.Files {
	files := enginetest.Files{
		"terraform.tfvars": fmt.Sprintf("a = \"r%d\"\n", c.release[side]),
		otherStateFile:     otherState("{}"),
		"m1/pages/a.html":  "",
		"m1/note.txt":      fmt.Sprint(c.template[side]),
	}
	if c.catalog != nil {
		c.catalog.addFiles(files, side)
	}
	if side == 1 {
		files["terraform.tfvars"] += c.breakingValue()
	}
	for pending := []int{0}; len(pending) > 0; pending = pending[1:] {
		w := writer{Case: c, module: pending[0], side: side, helpers: map[string]string{}}
		w.variables()
		w.providers()
		if c.catalog != nil {
			w.declareCatalog()
		}
		for _, it := range c.modules[w.module] {
			w.item(it)
			if it.kind == call && it.on(side) != nil {
				pending = append(pending, it.callee)
			}
		}
		if c.catalog != nil {
			w.finishKeyed()
		}
		files[strings.TrimPrefix(fmt.Sprintf("m%d/main.tf", w.module), "m0/")] = w.String()
	}
	return files
}

func (it item) on(side int) *shape { return []*shape{it.before, it.after}[side] }

func (it item) address(s *shape) string {
	return []string{"terraform_data.", "data.terraform_remote_state.", "local.", "module.", ""}[it.kind] + s.name
}

type writer struct {
	strings.Builder
	Case
	module, side int
	current      *shape            // what is being written
	helpers      map[string]string // declarations that keyed references need, by name
}

func (w *writer) line(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

func (w *writer) item(it item) {
	if w.side == 1 {
		w.refactoring(it)
	}
	s := it.on(w.side)
	if s == nil {
		return
	}
	if it.movedLongAgo && !it.moved && (it.kind == resource || it.kind == call) {
		w.line("\nmoved {\n  from = %s_ancient\n  to = %[1]s\n}", it.address(s))
	}
	w.current = s
	ownInput, ownTrigger := w.ownTerms()
	input, trigger := w.value(ownInput, s.inputs, s.version), w.value(ownTrigger, s.triggers, s.generation)
	switch it.kind {
	case local:
		w.line("\nlocals {\n  %s = %s", s.name, input)
	case output:
		w.line("\noutput %q {\n  value = %s", s.name, input)
		if precondition := w.conditionOf(it); precondition != "" {
			w.line("  %s", precondition)
		}
	case data:
		w.line("\ndata \"terraform_remote_state\" %q {\n  backend = \"local\"\n  config = { path = \"other.json\" }\n  defaults = { v = %s }", s.name, input)
		w.meta(s)
		w.lifecycle(w.conditionOf(it))
	case call:
		w.line("\nmodule %q {\n  source = %q\n  a = %s\n  b = %s\n  size = var.size", s.name, source(w.module, it.callee), input, trigger)
		if w.catalog != nil {
			w.passCatalog(s)
		}
		if w.isChecked {
			w.line("  broken = var.broken")
		}
		w.passProviders(it, s)
		w.meta(s)
	case resource:
		w.line("\nresource \"terraform_data\" %q {\n  input = %s\n  triggers_replace = %s", s.name, input, trigger)
		if s.provider > 1 && w.hasExtra(w.module) {
			w.line("  provider = %s.extra", w.providerNames[w.module])
		}
		w.meta(s)
		w.lifecycle(append(w.settings(s), w.conditionOf(it))...)
	}
	w.line("}")
}

// WithoutProviders returns the case with nothing said about providers, for a test that brings its own.
func (c Case) WithoutProviders() Case {
	c.providerNames = [3]string{}
	return c
}

// hasExtra reports whether a module has a provider configuration named extra, besides
// the default. The last has none, so that its callers may let it inherit.
func (c Case) hasExtra(module int) bool {
	return c.providerNames[module] != "" && module < len(c.modules)-1
}

func (w *writer) providers() {
	name, aliases := w.providerNames[w.module], ""
	if name == "" {
		return
	}
	if w.module > 0 && w.hasExtra(w.module) {
		aliases = ", configuration_aliases = [" + name + ".extra]"
	}
	w.line("terraform {\n  required_providers {\n    %s = { source = \"terraform.io/builtin/terraform\"%s }\n  }\n}", name, aliases)
	if w.module == 0 {
		w.line("provider %q {}\nprovider %[1]q { alias = \"extra\" }", name)
	}
}

func (w *writer) passProviders(it item, s *shape) {
	own, callee := w.providerNames[w.module], w.providerNames[it.callee]
	choices := []string{own, own + ".extra"}
	switch {
	case w.hasExtra(it.callee):
		w.line("  providers = { %s = %s, %[1]s.extra = %[3]s }", callee, choices[s.provider/2], choices[1-s.provider%2])
	case s.provider > 0 && callee != "":
		w.line("  providers = { %s = %s }", callee, choices[s.provider/2])
	}
}

func (w *writer) meta(s *shape) {
	switch s.repetition {
	case counted:
		w.line("  count = %d", s.instances)
	case keyed:
		w.line("  for_each = toset([for i in range(%d) : \"k${i}\"])", s.instances)
	case sized:
		w.line("  count = var.size")
	case listed, chained, filtered, numbered, gated:
		w.line("  %s", w.iteration(s))
	}
	if list := w.addresses(s.dependsOn, resource, call, data); list != "" {
		w.line("  depends_on = [%s]", list)
	}
}

func (w *writer) settings(s *shape) (settings []string) {
	if s.createFirst {
		settings = append(settings, "create_before_destroy = true")
	}
	if s.ignoresInput {
		settings = append(settings, "ignore_changes = [input]")
	}
	if list := w.triggers(s.replacedWith); list != "" {
		settings = append(settings, "replace_triggered_by = ["+list+"]")
	}
	if s.checks {
		settings = append(settings, "postcondition {\n      condition = self.id != var.b\n      error_message = \"Never.\"\n    }")
	}
	return settings
}

func (w *writer) lifecycle(settings ...string) {
	settings = slices.DeleteFunc(settings, func(setting string) bool { return setting == "" })
	if len(settings) > 0 {
		w.line("  lifecycle {\n    %s\n  }", strings.Join(settings, "\n    "))
	}
}

func (w *writer) triggers(refs []ref) string {
	var triggers []string
	for _, r := range refs {
		it, s := w.resolve(r)
		if s == nil || s.instances == 0 { // an engine cannot be triggered by a resource that has no instance
			continue
		}
		trigger := it.address(s)
		if key := w.keyedTrigger(r, s); key != "" || r.form >= 6 {
			trigger += cmp.Or(key, s.firstKey()) + []string{"", ".id", ".output"}[r.form%3]
		}
		triggers = append(triggers, trigger)
	}
	return strings.Join(triggers, ", ")
}

func (w *writer) refactoring(it item) {
	movable := it.kind == resource || it.kind == call
	switch before, after := it.before, it.after; {
	case !movable:
	case before != nil && after == nil && it.forgotten:
		w.line("\nremoved {\n  from = %s\n  lifecycle { destroy = false }\n}", it.address(before))
	case before == nil && after != nil && it.imported && w.module == 0 && it.kind == resource && after.instances > 0:
		w.line("\nimport {\n  to = %s%s\n  id = \"imported\"\n}", it.address(after), after.firstKey())
	case before == nil || after == nil || !it.moved:
	case before.firstKey() != after.firstKey():
		w.line("\nmoved {\n  from = %s%s\n  to = %s%s\n}", it.address(before), before.firstKey(), it.address(after), after.firstKey())
	case before.name != after.name:
		w.line("\nmoved {\n  from = %s\n  to = %s\n}", it.address(before), it.address(after))
	}
}

func (w *writer) resolve(r ref) (item, *shape) {
	if r.index < 0 {
		return item{}, nil
	}
	it := w.modules[w.module][r.index]
	return it, it.on(w.side)
}

func (w *writer) addresses(refs []ref, kinds ...kind) string {
	var addresses []string
	for _, r := range refs {
		if it, s := w.resolve(r); s != nil && slices.Contains(kinds, it.kind) {
			addresses = append(addresses, it.address(s))
		}
	}
	return strings.Join(addresses, ", ")
}

func (w *writer) terms(refs []ref) (terms []string) {
	for _, r := range refs {
		if term := cmp.Or(w.keyedTerm(r), w.term(r)); term != "" {
			terms = append(terms, term)
		}
	}
	return terms
}

// value is hashed, so that it stays small however long the chain behind it is.
func (w *writer) value(own []string, refs []ref, literal int) string {
	terms := slices.Concat(own, w.terms(refs))
	if len(terms) == 0 {
		return fmt.Sprintf(`"v%d"`, literal)
	}
	return fmt.Sprintf("md5(jsonencode([%d, %s]))", literal, strings.Join(terms, ", "))
}

// pathTerms would each differ if the directory in which a slice is planned showed.
var pathTerms = []string{
	`abspath(path.module)`,
	`abspath(["${path.module}/.."]...)`,
	`fileset(path.root, "m1/pages/*")`,
	`fileset(path.module, "*.tf")`,
}

func (w *writer) term(r ref) string {
	it, s := w.resolve(r)
	switch {
	case r.index == -1 && r.form == 0 && w.module == 1:
		return `file("${path.module}/note.txt")`
	case r.index == -2 && r.form < len(pathTerms):
		return pathTerms[r.form]
	case r.index < 0:
		return []string{"var.a", "var.b"}[r.index+2]
	case s == nil:
		return ""
	case it.kind == local:
		return it.address(s)
	}
	attribute := []string{".id", ".output", ".input"}[r.form%3]
	switch it.kind {
	case data:
		attribute = ".outputs.v"
	case call:
		callee := w.modules[it.callee]
		if attribute = ""; r.form%3 < 2 && callee[len(callee)-1-r.form%3].on(w.side) != nil {
			attribute = fmt.Sprint(".o", 1-r.form%3)
		}
	}
	switch {
	case s.repetition == single:
		return it.address(s) + attribute
	case r.form < 6 && s.instances > 0:
		return it.address(s) + s.firstKey() + attribute
	}
	return "[for x in " + it.address(s) + " : x" + attribute + "]"
}
