package randomws

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// nth picks a form by a number of any size.
func nth(n int, forms ...string) string { return forms[n%len(forms)] }

// iteration returns the count or for_each of a declaration that follows the catalog.
func (w *writer) iteration(s *shape) string {
	switch s.repetition {
	case filtered:
		return "for_each = { for k, e in local.entries : k => e if e.enabled }"
	case numbered:
		return "count = length(local.rows)"
	case gated:
		return nth(s.iteration, "count = local.rows[length(local.rows) - 1].enabled ? 1 : 0", `count = var.key == "k0" ? 1 : 0`, "count = 0")
	}
	if it, source := w.chainedTo(s); source != nil {
		return "for_each = " + it.address(source)
	}
	return "for_each = " + nth(s.iteration, "local.entries", "toset(local.names)", "{ for i, k in local.names : k => local.rows[i] }")
}

// chainedTo returns no shape if the source has lost its keys on this side. The declaration is then listed.
func (w *writer) chainedTo(s *shape) (item, *shape) {
	it, source := w.resolve(s.source)
	if s.repetition != chained || source == nil || !source.repetition.hasEveryKey() {
		return item{}, nil
	}
	return it, source
}

// ownKey is the key of the entry that the declaration in hand stands for.
func (w *writer) ownKey() string {
	switch {
	case w.current.repetition.isByEntry():
		return "each.key"
	case w.current.repetition == numbered:
		return "local.names[count.index]"
	}
	return "var.key"
}

func (w *writer) ownEntry() string {
	s := w.current
	switch {
	case s.repetition == filtered, s.repetition == listed && s.iteration%3 != 1:
		return "each.value"
	case s.repetition == numbered:
		return "local.rows[count.index]"
	}
	return "local.entries[" + w.ownKey() + "]"
}

// ownTerms are what a declaration reads of its entry, and of the instance that it is chained to.
func (w *writer) ownTerms() (input, trigger []string) {
	if w.catalog == nil {
		return nil, nil
	}
	s := w.current
	if s.readsOwn >= 2 {
		input = append(input, w.ownEntry()+".version")
	}
	if s.readsOwn >= 4 {
		trigger = append(trigger, w.ownEntry()+".generation")
	}
	if it, source := w.chainedTo(s); source != nil {
		reads := []*[]string{&input, &trigger}[s.iteration%2]
		*reads = append(*reads, "each.value"+w.textOf(it, s.source))
	}
	return input, trigger
}

// key returns an expression for the key of some entry.
func (w *writer) key(r ref) string {
	own, entry := w.ownKey(), w.ownEntry()
	key := nth(r.key, own, own, own, own, own,
		`"k0"`,
		"var.key",
		entry+".peer",
		entry+".peer",
		"local.entries["+entry+".peer].peer",
		"lower(upper("+own+"))",
		`split("|", "${`+own+`}|x")[0]`,
		"("+entry+".enabled ? "+own+` : "k0")`,
		pointer)
	if key == pointer {
		w.helpers["pointer"] = `resource "terraform_data" "pointer" { input = local.entries["k0"].peer }`
	}
	return key
}

// pointer is a key that comes from the state, and is unknown when it changes.
const pointer = "terraform_data.pointer.output"

// index returns an expression for the number of some row.
func (w *writer) index(r ref) string {
	if w.current.repetition != numbered {
		return nth(r.key, "0", "length(local.rows) - 1", "index(local.names, "+w.key(r)+")")
	}
	return nth(r.key, "count.index", "count.index", "count.index", "(count.index + 1) % length(local.rows)", "max(count.index - 1, 0)", "floor(count.index / 2)")
}

// textOf returns the steps from an instance to a string.
func (w *writer) textOf(it item, r ref) string {
	switch it.kind {
	case data:
		return ".outputs.v"
	case call:
		callee := w.modules[it.callee]
		if r.form%2 == 0 && callee[len(callee)-1].on(w.side) != nil {
			return ".o1"
		}
		return `.ids["k0"]`
	}
	return nth(r.form, ".id", ".output", ".input")
}

// keyedTerm returns "" where a reference has no keyed form.
func (w *writer) keyedTerm(r ref) string {
	it, s := w.resolve(r)
	switch {
	case r.access == 0:
		return ""
	case r.index < 0 && w.module > 0 && r.form >= len(pathTerms):
		return fmt.Sprintf(nth(r.access, "var.ids[%s]", "var.ids[%s]", `lookup(var.ids, %s, "none")`), w.key(r))
	case s == nil:
		return ""
	case it.kind == call && s.repetition == single:
		return it.address(s) + ".ids[" + w.key(r) + "]"
	}
	forms := formsFor(s)
	if len(forms) == 0 {
		return ""
	}
	form := nth(r.access, forms...)
	for placeholder, expression := range map[string]func() string{
		"KEY":   func() string { return w.key(r) },
		"INDEX": func() string { return w.index(r) },
		"LOCAL": func() string { return w.projectionInLocal(r) },
	} {
		if strings.Contains(form, placeholder) { // only then, since some declare a helper
			form = strings.ReplaceAll(form, placeholder, expression())
		}
	}
	return strings.NewReplacer("BLOCK", it.address(s), ".TEXT", w.textOf(it, r)).Replace(form)
}

// Ways to read a block. Those with a fallback, and those that read it whole, fail silently if an instance is cut.
var (
	byKey = []string{
		`BLOCK[KEY].TEXT`,
		`BLOCK[KEY].TEXT`,
		`BLOCK[KEY].TEXT`,
		`LOCAL[KEY]`,
		`LOCAL[KEY]`,
		`{ for k, x in BLOCK : k => x.TEXT }[KEY]`,
		`[for k in [KEY, "k0"] : BLOCK[k].TEXT]`,
		`merge({ other = "none" }, LOCAL)[KEY]`,
		`(var.key == "k0" ? BLOCK[KEY].TEXT : BLOCK["k0"].TEXT)`,
		`zipmap(keys(BLOCK), values(BLOCK))[KEY].TEXT`,
	}
	byKeyWithFallback = []string{
		`try(BLOCK[KEY].TEXT, "none")`,
		`try(BLOCK["k1"].TEXT, BLOCK["k0"].TEXT, "none")`,
		`can(BLOCK[KEY])`,
		`lookup(LOCAL, KEY, "none")`,
		`try(lookup(BLOCK, KEY, null).TEXT, "none")`,
		`merge({ for k in local.names : k => "none" }, LOCAL)[KEY]`,
		`(contains(keys(BLOCK), KEY) ? BLOCK[KEY].TEXT : "none")`,
		`[for k, x in BLOCK : x.TEXT if k == KEY]`,
		`length(BLOCK)`,
		`keys(BLOCK)`,
	}
	byIndex = []string{
		`BLOCK[INDEX].TEXT`,
		`BLOCK[INDEX].TEXT`,
		`element(BLOCK[*].TEXT, INDEX)`,
		`element(BLOCK[*].TEXT, INDEX + 2)`,
		`LOCAL[INDEX]`,
		`element(LOCAL, INDEX + 1)`,
		`zipmap(local.names, BLOCK[*].TEXT)[KEY]`,
	}
	byIndexWithFallback = []string{
		`try(BLOCK[INDEX].TEXT, "none")`,
		`try(BLOCK[INDEX + 1].TEXT, "none")`,
		`element(concat(BLOCK[*].TEXT, ["none"]), INDEX)`,
		`(length(BLOCK) > 0 ? BLOCK[0].TEXT : "none")`,
		`length(BLOCK)`,
	}
)

func formsFor(s *shape) []string {
	switch s.repetition {
	case listed, chained:
		return slices.Concat(byKey, byKey, byKeyWithFallback)
	case filtered, keyed:
		return byKeyWithFallback
	case numbered:
		return slices.Concat(byIndex, byIndex, byIndexWithFallback)
	case counted, sized:
		return byIndexWithFallback
	case gated:
		return append(slices.Clip(byIndexWithFallback), `one(BLOCK[*].TEXT)`)
	}
	return nil
}

// projection returns a collection with a string for each instance of a block.
func (w *writer) projection(r ref) string {
	it, s := w.resolve(r)
	block, text := it.address(s), w.textOf(it, r)
	switch {
	case s.firstKey() == "[0]":
		return block + "[*]" + text
	case s.repetition.hasEveryKey() && r.form >= 6:
		return fmt.Sprintf("{ for k in local.names : k => %s[k]%s }", block, text)
	}
	return fmt.Sprintf("{ for k, x in %s : k => x%s }", block, text)
}

func (w *writer) projectionInLocal(r ref) string {
	name := fmt.Sprintf("view%d_%d", r.index, r.form)
	w.helpers[name] = fmt.Sprintf("locals { %s = %s }", name, w.projection(r))
	return "local." + name
}

// idsOf returns a map with a string for every entry, from the given block if it has every key.
func (w *writer) idsOf(r ref) string {
	_, s := w.resolve(r)
	switch {
	case s != nil && s.repetition.hasEveryKey():
		return w.projection(r)
	case w.module > 0:
		return "var.ids"
	}
	return `{ for k, e in local.entries : k => "v${e.version}" }`
}

func (w *writer) passCatalog(s *shape) {
	entries := nth(s.iteration/3, "local.entries", "local.entries", "{ for k, e in local.entries : k => merge(e, { version = 0 }) }")
	w.line("  entries = %s\n  key = %s\n  ids = %s", entries, w.ownKey(), w.idsOf(s.source))
}

// keyedTrigger returns the key with which replace_triggered_by names the matching instance, or "".
func (w *writer) keyedTrigger(r ref, trigger *shape) string {
	switch own := w.current.repetition; {
	case r.access == 0:
		return ""
	case own.isByEntry() && trigger.repetition.hasEveryKey():
		return "[each.key]"
	case own == numbered && trigger.repetition == numbered:
		return "[count.index]"
	}
	return ""
}

// finishKeyed declares what the module's references have asked for, and its ids for its caller.
func (w *writer) finishKeyed() {
	if w.module > 0 {
		last := ref{index: -1}
		for i, it := range w.modules[w.module] {
			if s := it.on(w.side); s != nil && s.repetition.hasEveryKey() {
				last = ref{index: i, form: s.iteration % 12}
			}
		}
		w.line("\noutput \"ids\" { value = %s }", w.idsOf(last))
	}
	for _, name := range slices.Sorted(maps.Keys(w.helpers)) {
		w.line("\n%s", w.helpers[name])
	}
}
