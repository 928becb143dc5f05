package instances

import (
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/target"
)

// A sweep plans each instance once, with all that it reads as the state has it. So any division is right,
// and a good one keeps together what belongs together. With
//
//	resource "aws_db_instance" "db" {
//	  for_each = local.tenants
//	  vpc      = aws_vpc.main.id
//	  subnet   = aws_subnet.net[each.key].id
//	}
//
// db["a"] joins net["a"]. Neither joins the VPC, which is read by too many. It is refreshed in one piece, and only looked at in the others.

// Sweep says what is to be cut into pieces.
type Sweep struct {
	Facts
	// Wanted tells the subjects to take.
	Wanted func(Subject) bool
	// Changing selects what is likely to change. What depends on it is left out, as it will be planned anyway.
	Changing target.Set
	// Size is the most instances in a piece.
	Size int
	// InShare, if set, chooses among the groups that stay together, each by a name that is the same on every machine.
	InShare func(group string) bool
	// IsDone, if set, tells what an interrupted sweep has checked.
	IsDone func(Key) bool
}

// Pieces returns the pieces, and all managed instances that can be swept, whether they are in this share and still to be done or not.
func (m *Model) Pieces(sweep Sweep) (pieces [][]Subject, sweepable target.Set) {
	m.mu.Lock()
	defer m.mu.Unlock()
	k := m.newKeyer(sweep.Facts, target.Set{})
	sites := k.sweepable(sweep)
	var addresses []target.Address
	var piece []Subject
	size := 0
	for _, group := range m.groups(sites, sweep.Size) {
		isInShare := sweep.InShare == nil || sweep.InShare(groupOf(group[0]).String())
		for i, at := range group {
			if isStored(at.block) {
				addresses = append(addresses, at.address())
			}
			if !isInShare || k.isDone(at, sweep.IsDone) {
				continue
			}
			if size >= sweep.Size && (i == 0 || size >= 2*sweep.Size) {
				pieces, piece, size = append(pieces, piece), nil, 0
			}
			if piece = append(piece, at.subject()); isStored(at.block) || i == 0 {
				size++
			}
		}
	}
	if len(piece) > 0 {
		pieces = append(pieces, piece)
	}
	return pieces, target.NewSet(addresses...)
}

func (k *keyer) isDone(at site, isDone func(Key) bool) bool {
	if isDone == nil {
		return false
	}
	key, ok := k.keyAt(at)
	return ok && isDone(key)
}

// sweepable leaves out what the state lacks, or has only in a form that is about to change, and all that reads that.
func (k *keyer) sweepable(sweep Sweep) (found []site) {
	unfit := newReach()
	for _, block := range k.inOrder() {
		for _, at := range k.subjectsOf(block) {
			in, subject := k.inputsAt(at), at.subject()
			isFit := !in.isEvident && !unfit.isReadBy(in.reads)
			switch block.Kind() {
			case target.Resource:
				_, isSound := k.objectsIn(block, subject.At, at.isOpen())
				isFit = isFit && isSound && !sweep.Changing.Overlaps(subject.At)
			case target.Data:
				isFit = isFit && k.hasRead(at)
			}
			isLeftForLast := block.Kind() == target.Data || block.Kind() == target.Ephemeral || isNamedValue(block) && subject.At == subject.At.Unkeyed()
			if !isFit && isStored(block) {
				unfit.add(subject.At)
			} else if isFit && !isLeftForLast && sweep.Wanted(subject) {
				found = append(found, at)
			}
		}
		unfit.settle(block)
	}
	return found
}

func groupOf(at site) target.Address { return outermostInstance(at.address()) }

// outermostInstance returns the first step of an address that has a key, or else the address.
func outermostInstance(address target.Address) target.Address {
	for at := address; !at.IsRoot(); at = at.Parent() {
		if !at.Last().Key.IsZero() {
			address = at
		}
	}
	return address
}

// groups joins the sites that read each other, as long as a group stays within size.
func (m *Model) groups(sites []site, size int) (groups [][]site) {
	members := map[target.Address]*[]site{}
	for _, at := range sites {
		name := groupOf(at)
		if members[name] == nil {
			members[name] = new([]site)
		}
		*members[name] = append(*members[name], at)
	}
	type link struct{ reader, read target.Address }
	var links []link
	var reader target.Address
	readers, linked := map[target.Address]int{}, map[link]bool{}
	search := eval.NewSearch(func(read eval.Read) bool {
		if l := (link{reader, outermostInstance(read.Address)}); members[l.read] != nil && l.read != reader && !linked[l] {
			links, linked[l] = append(links, l), true
			readers[l.read]++
		}
		return false
	})
	for _, at := range sites {
		reader = groupOf(at)
		search.In(m.inputsAt(at).reads)
	}
	for _, l := range links {
		into, from := members[l.read], members[l.reader]
		if into == from || readers[l.read] > max(size/4, 1) || len(*into)+len(*from) > size {
			continue
		}
		for _, at := range *from {
			members[groupOf(at)] = into
		}
		*into = append(*into, *from...)
	}
	listed := map[*[]site]bool{}
	for _, at := range sites {
		if group := members[groupOf(at)]; !listed[group] {
			groups, listed[group] = append(groups, *group), true
		}
	}
	return groups
}
