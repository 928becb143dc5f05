package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

func TestAPatternMatchesWhatItReadsAs(t *testing.T) {
	for _, c := range []struct{ pattern, matches, misses string }{
		{"resource.db.*", "db.main", "other.main"},
		{"resource.db_*", "db_x.main[0]", "other.main"},
		{"*.resource.db.*", "module.m.db.main", "module.m.other.main"},
		{"module.m.resource.db.*", "module.m[1].db.main", "db.main"},
		{"module.*.resource.db.main", "module.m.db.main", "db.main"},
		{"db.main.*", "db.main", "db.main2"},
		{"db.main.*", `db.main["k"]`, "module.m.db.main"},
		{"db.main[*].*", "db.main[0]", "db.other"},
		{"db.*.*", "db.main", "other.main"},
		{"*.db.main.*", "module.m.db.main[0]", "module.m.db.other"},
		{"data.db.main.*", "data.db.main", "db.main"},
		{"module.m.*.db.*", "module.m.db.main", "module.n.db.main"},
		{"module.m.*.db.*", "module.m.module.n.db.main", "db.main"},
		{"**.db.main", "db.main", "db.other"},
		{"*.preview.*", "module.preview.db.main", "db.preview"},
		{"module.m.db.*", "module.m.db.main", "module.m.other.db"},
		{"*.resource.*", "module.resource.db.main", "db.main"},
	} {
		pattern, err := plan.ParsePattern(c.pattern)
		if assert.NoError(t, err) {
			assert.True(t, pattern.Matches(target.MustParse(c.matches)), "%s misses %s", c.pattern, c.matches)
			assert.False(t, pattern.Matches(target.MustParse(c.misses)), "%s matches %s", c.pattern, c.misses)
			assert.Equal(t, c.pattern, pattern.String())
		}
	}
}

func TestAPatternThatNoAddressCanMatchIsRefused(t *testing.T) {
	for _, text := range []string{
		"db.*.id", "db_*.main.id", "db.main.id*", "db[0].*", "module[0].*", "modules.prod.db.*", "module.m.db.main.tags.*", "*.db.main.tags.name",
	} {
		_, err := plan.ParsePattern(text)
		assert.ErrorIs(t, err, diag.InvalidPattern, text)
	}
}
