package instances

import (
	"cmp"
	"slices"
	"sync"

	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/target"
)

// A subject is settled if it has a proof, or if the user vouches for it. They vouch for a revision, and so for
// a subject whose inputs are the same there, and that reads nothing for which they do not vouch. After an edit of
//
//	locals { sizes = { a = 1, b = 2 } }    # b was 1
//
// db["b"] has size = each.value, and so other inputs. dns["b"] has the same ones, since a reference stands for
// whatever db["b"] turns out to be, but it reads db["b"]. Each of the two needs a proof, or else is planned.

// Evidence is what shows subjects to be settled.
type Evidence struct {
	Facts
	// Proofs may be nil.
	Proofs func(Key) Verdict
	// Earlier, if set, is the revision for which the user vouches.
	Earlier *Earlier
	// Applied tells what is known to have been applied, or tried, from inputs that may not be Earlier's.
	Applied func(Subject) bool
	// Others, if set, tells what another branch has changed. Unless this one has edited it too, it is left alone.
	Others func(Subject) bool
	// Piece, if set, is all that is to be planned; see [Model.Pieces].
	Piece []Subject
}

// Edits lists what is not settled.
type Edits struct {
	// Edited holds the instances that are new, gone or different since the earlier revision.
	// Differing holds others that are likely to change, and Unchecked the rest.
	Edited, Differing, Unchecked []Edit
	// Outputs holds the root outputs, and EditedOutputs says which of them differ since the earlier revision.
	Outputs       []target.Block
	EditedOutputs map[target.Block]bool
	// Values holds the variables, local values, modules' outputs and ephemeral resources that the engine must evaluate, as they may fail.
	Values []Subject
	// Texts holds the declarations that it must load, and Root says that it must load the root module's.
	Texts []target.Block
	Root  bool
	// IsPiece says that Unchecked is to be planned alone, with all that it reads as the state has it.
	IsPiece bool
	// IsPartial says that some module instances were not looked into, and so neither were their proofs.
	IsPartial bool

	evidence *Evidence
	proven   map[Subject]bool // the outputs, and the selectors with unknown keys
}

// Edit is an instance, or a selector where keys are not known.
type Edit struct {
	Address target.Address
	// Detail says what is known of it, and where. It holds no value.
	Detail string
}

func (e *Edits) proves(subject Subject) bool { return e != nil && e.proven[subject] }

// Accounts reports whether a block that a caller lists as changed has been compared.
func (e *Edits) Accounts(block target.Block) bool {
	return e.evidence != nil && e.evidence.Earlier != nil && e.evidence.Earlier.changed[block]
}

// LeavesAlone reports whether a subject is another branch's.
func (e *Edits) LeavesAlone(subject Subject) bool {
	return e.evidence != nil && e.evidence.Others != nil && e.evidence.Others(subject)
}

// Edits returns what the evidence does not settle, or nil if the values have none.
func (m *Model) Edits() *Edits {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.edits == nil && m.evidence != nil {
		m.edits = m.findEdits()
	}
	return m.edits
}

type auditor struct {
	*keyer
	*Edits
	unvouched *reach
	enclosed  eval.Memo[target.Block, enclosure]
	calls     eval.Memo[target.Address, []*callInstance] // by the call
}

func (m *Model) findEdits() *Edits {
	edits := &Edits{evidence: m.evidence, proven: map[Subject]bool{}, EditedOutputs: map[target.Block]bool{}}
	if m.evidence.Piece != nil {
		edits.takePiece(m.evidence.Piece)
		return edits
	}
	a := &auditor{keyer: m.newKeyer(m.evidence.Facts, target.Set{}), Edits: edits, unvouched: newReach()}
	for _, block := range m.inOrder() {
		a.auditBlock(block)
		a.unvouched.settle(block)
	}
	edits.Root = a.verdict(func() (Key, bool) { return a.keyOf(Subject{IsText: true}, m.inputsOfRoot(), eval.Sum{}) }) < Unchanged
	return edits
}

func (a *auditor) auditBlock(block target.Block) {
	unchanged := a.unchangedInstances(block)
	if !a.isSubject(block) {
		return
	}
	var sites []site
	if len(unchanged) == 0 {
		sites = a.subjectsOf(block)
	} else {
		a.IsPartial = true
		sites = unchanged.sitesOutside(a.root, block)
	}
	a.auditText(block, len(sites) > 0 || len(unchanged) > 0)
	for _, at := range sites {
		a.audit(at)
	}
	if earlier := a.evidence.Earlier; earlier != nil && isStored(block) {
		for _, gone := range earlier.gone(block, sites, unchanged) {
			a.unvouched.add(gone.Address)
			a.Edited = append(a.Edited, gone)
		}
	}
}

// PrepareKeys does ahead of time what every key needs. It hashes the state's objects while it evaluates the configuration, which does not look at them.
func (m *Model) PrepareKeys() {
	m.mu.Lock()
	defer m.mu.Unlock()
	var hashing sync.WaitGroup
	hashing.Go(func() {
		for node := range m.tree.Graph.Nodes(target.Resource) {
			for _, object := range m.stored.of(node.Block).objects {
				object.hash()
			}
		}
	})
	defer hashing.Wait()
	for _, block := range m.inOrder() {
		for _, at := range m.subjectsOf(block) {
			m.inputsAt(at)
		}
	}
}

func (a *auditor) verdict(key func() (Key, bool)) Verdict {
	if proofs := a.evidence.Proofs; proofs != nil {
		if key, ok := key(); ok {
			return proofs(key)
		}
	}
	return 0
}

func (a *auditor) auditText(block target.Block, hasInstances bool) {
	in, subject := a.inputsOfText(block, hasInstances), Subject{Block: block, IsText: true}
	if a.verdict(func() (Key, bool) { return a.keyOf(subject, in, eval.Sum{}) }) >= Unchanged {
		return
	}
	if earlier := a.evidence.Earlier; earlier == nil || !earlier.hasText(block, hasInstances, in) {
		a.Texts = append(a.Texts, block)
	}
}

func (a *auditor) audit(at site) {
	in, subject := a.inputsAt(at), at.subject()
	if in.isEvident {
		return
	}
	isRead := at.block.Kind() == target.Data && !a.isSpared(at)
	standing := a.standingOf(at, in)
	if a.evidence.Earlier != nil && isStored(at.block) && (isRead || !standing.isVouched) {
		a.unvouched.add(subject.At)
	}
	verdict := a.verdict(func() (Key, bool) { return a.keyAt(at) })
	switch {
	case verdict >= Unchanged:
		if isRootOutput(at.block) || at.isOpen() {
			a.proven[subject] = true
		}
	case isRead && a.hasRead(at), !isRead && standing.isVouched && verdict != Refuted:
	case !standing.isEdited && a.LeavesAlone(subject):
	case isRootOutput(at.block):
		a.Outputs, a.EditedOutputs[at.block] = append(a.Outputs, at.block), standing.isEdited
	case isEvaluated(at.block):
		a.Values = append(a.Values, subject)
	case standing.isEdited:
		a.Edited = append(a.Edited, Edit{subject.At, standing.detail})
	default:
		a.suspect(at, verdict, standing.detail)
	}
}

func (a *auditor) standingOf(at site, in inputs) standing {
	evidence := a.evidence
	if evidence.Earlier == nil {
		return standing{}
	}
	found := evidence.Earlier.judge(at, in)
	switch {
	case !found.isVouched:
		return found
	case evidence.Applied != nil && evidence.Applied(at.subject()):
		return standing{detail: "the ledger has an apply of it"}
	case a.unvouched.isReadBy(in.reads):
		return standing{}
	}
	return found
}

// suspect lists an instance that no revision shows to be edited.
func (a *auditor) suspect(at site, verdict Verdict, detail string) {
	address := at.address()
	sign := a.signOfChange(at)
	if sign == "" && verdict == Refuted {
		sign = "an earlier plan has found it changed, or drifted"
	}
	if sign != "" {
		a.Differing = append(a.Differing, Edit{address, sign})
		return
	}
	if in := a.inputsAt(at); in.gaps != 0 {
		detail = cmp.Or(detail, "it depends on "+in.doubt)
	}
	a.Unchecked = append(a.Unchecked, Edit{address, detail})
}

func (e *Edits) takePiece(piece []Subject) {
	e.IsPiece = true
	for _, subject := range piece {
		if isStored(subject.Block) {
			e.Unchecked = append(e.Unchecked, Edit{Address: subject.At})
		} else {
			e.Values = append(e.Values, subject)
		}
	}
}

// reach is a growing set of instances. Blocks are added after all that they read, so what reads the set is found in the same pass.
type reach struct {
	sets   map[target.Block][]target.Set // by the resource, and by each module call above it
	adding []target.Address
	search *eval.Search
}

func newReach() *reach {
	r := &reach{sets: map[target.Block][]target.Set{}}
	r.search = eval.NewSearch(func(read eval.Read) bool { return !read.Presence && r.overlaps(read.Address) })
	return r
}

func (r *reach) add(instance target.Address) { r.adding = append(r.adding, instance) }

// settle ends the block whose instances have been added.
func (r *reach) settle(block target.Block) {
	if len(r.adding) == 0 {
		return
	}
	set := target.NewSet(r.adding...)
	for at := addressOf(block); !at.IsRoot(); at = at.Parent() {
		r.sets[at.Block()] = append(r.sets[at.Block()], set)
	}
	r.adding = nil
}

func (r *reach) overlaps(selector target.Address) bool {
	return selector.IsRoot() || slices.ContainsFunc(r.sets[selector.Block()], func(set target.Set) bool { return set.Overlaps(selector) })
}

func (r *reach) isReadBy(reads *eval.Reads) bool { return r.search.In(reads) != nil }
