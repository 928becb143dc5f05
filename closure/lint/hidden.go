package lint

import (
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/target"
)

// owner is a resource instance that goes by some name.
type owner struct {
	address   target.Address
	attribute string
}

func (l *linter) hiddenDependencies(tree *config.Tree) error {
	if l.State == nil {
		return nil
	}
	literals, err := tree.Literals()
	if err != nil {
		return err
	}
	literals = slices.DeleteFunc(literals, func(lit config.Literal) bool { return !mayRefer(lit) })
	owners := map[string][]owner{}
	for _, lit := range literals {
		owners[lit.Text] = nil
	}
	for object := range l.State.Objects(target.Address{}) {
		for _, attribute := range []string{"id", "name", "arn"} {
			value, _ := object.Attribute(attribute)
			if _, written := owners[value]; written && object.ID().Address.Kind() == target.Resource {
				owners[value] = append(owners[value], owner{object.ID().Address, attribute})
			}
		}
	}
	for _, lit := range literals {
		if found, ok := l.unlinked(lit.Block, owners[lit.Text]); ok {
			l.report(diag.Warningf(diag.HiddenDependency, "%s in %s spells out the %s of %s, but does not depend on it", lit.Argument, lit.Block, found.attribute, found.address).
				WithDetail("Neither the engine nor a closure knows that one needs the other.").
				At(lit.Range).About(lit.Block).WithFix("refer to %s.%s instead", found.address, found.attribute))
		}
	}
	return nil
}

// mayRefer leaves out labels, a block's own name, and values too common to mean anything.
func mayRefer(lit config.Literal) bool {
	argument, _, _ := strings.Cut(lit.Argument, ".")
	switch argument {
	case "tags", "labels", "description", "comment", "source", "version", "for_each", "display_name":
		return false
	case "name", "name_prefix":
		if lit.Block.Kind() != target.Data {
			return false
		}
	}
	const minLength, minDigits = 3, 8
	return len(lit.Text) >= minLength && lit.Text != "default" && (len(lit.Text) >= minDigits || strings.Trim(lit.Text, "0123456789") != "")
}

// unlinked returns the likeliest owner of a name, unless user is linked to any of them.
func (l *linter) unlinked(user target.Block, owners []owner) (best owner, found bool) {
	self, _ := user.Address()
	if user.Kind() == target.Module {
		user = contents(user)
	}
	for _, o := range owners {
		other, otherType := o.address.Block(), o.address.Last().Type
		_, declared := l.graph.Node(other)
		// What configures a resource often shares its id, as aws_s3_bucket_policy does.
		if other == user || !declared || self.Kind() == target.Resource && strings.HasPrefix(otherType, self.Last().Type+"_") {
			continue
		}
		_, uses := l.graph.ShortestPath(user, other)
		if _, isUsed := l.graph.ShortestPath(other, user); uses || isUsed {
			return owner{}, false
		}
		if !found || len(otherType) < len(best.address.Last().Type) {
			best, found = o, true
		}
	}
	return best, found
}
