package target_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/target"
)

var must = target.MustParse

func TestParseNormalises(t *testing.T) {
	for text, want := range map[string]string{
		" a.b ": "a.b", "resource.a.b[ 01 ]": "a.b[1]", "module.x.*": "module.x", "module.x[*].a.b[*]": "module.x.a.b",
		`module.m["k\"].module.z"].data.a.b["x[0]"]`: `module.m["k\"].module.z"].data.a.b["x[0]"]`,
		`a.b["\u00e9\n\\"]`:                          `a.b["é\n\\"]`, "a.b[\"e\u0301\"]": `a.b["é"]`,
		`a.b["$${raw} %%{x}"]`: `a.b["$${raw} %%{x}"]`, `a.b["${old}"]`: `a.b["$${old}"]`,
		`größe.日本-1["0"]`: `größe.日本-1["0"]`, "a.b[\"\x1b\"]": `a.b["\u001b"]`, `a.b[""]`: `a.b[""]`,
	} {
		assert.Equal(t, want, must(text).String(), text)
	}
}

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{
		"", "a", "module", "data.a", "a.b.c", "a.b[", "a.b[]", `a.b["x]`, `a.b["x"`, `a.b["\q"]`, "a.b[-1]", "a.b[0][1]",
		"a.b,c.d", "1a.b", "a.*", "module.x.", "resource.module.x", "a.b[\"\xff\"]", strings.Repeat("module.a.", 1e5),
	} {
		_, err := target.Parse(text)
		assert.ErrorIs(t, err, diag.InvalidAddress, "%.40s", text)
	}
}

func TestEatenQuotesAreExplained(t *testing.T) {
	for _, text := range []string{"module.m[eu.west].a.b[0]", "module.m['eu.west'].a.b[0]", "module.m[“eu.west”].a.b[0]"} {
		_, err := target.Parse(text)
		assert.ErrorContains(t, err, `'module.m["eu.west"].a.b[0]'`)
	}
}

func TestContainmentAndOverlap(t *testing.T) {
	for _, c := range []struct {
		a, b, both string
		contains   bool
	}{
		{"a.b", "a.b[1]", "a.b[1]", true},
		{"a.b[1]", "a.b[10]", "", false},
		{"a.b[0]", `a.b["0"]`, "", false},
		{"module.a", "module.ab.x.y", "", false},
		{"module.a", `module.a["k"].module.b.x.y`, `module.a["k"].module.b.x.y`, true},
		{"module.a.x.y[1]", "module.a[0]", "module.a[0].x.y[1]", false},
		{"a.b", "data.a.b", "", false},
	} {
		both, _ := must(c.a).Intersect(must(c.b))
		assert.Equal(t, c.both, both.String())
		assert.Equal(t, c.contains, must(c.a).Contains(must(c.b)), c)
		assert.Equal(t, c.both != "", must(c.b).Overlaps(must(c.a)), c)
	}
}

func TestNaturalOrder(t *testing.T) {
	want := []string{"a.s2", "a.s10", "a.s10[2]", "a.s10[10]", `a.s10["a"]`, "data.a.b", "module.m", "module.m.a.b", "module.m[0]"}
	var addresses []target.Address
	for _, text := range slices.Backward(want) {
		addresses = append(addresses, must(text))
	}
	slices.SortFunc(addresses, target.Address.Compare)
	assert.Equal(t, fmt.Sprint(want), fmt.Sprint(addresses))
}

func TestSetAgreesWithItsSelectors(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	address := func() target.Address {
		key := func() string { return pick("", "[0]", `["a"]`) }
		return must(pick("module.m"+key(), "module.m"+key()+".module.n"+key()) + pick("", ".a.b"+key(), ".a.c"+key(), ".a.b"+key()))
	}
	for range 2000 {
		members, probe := []target.Address{address(), address(), address()}, address()
		set := target.NewSet(members...)
		require.Equal(t, slices.ContainsFunc(members, func(m target.Address) bool { return m.Contains(probe) }), set.Contains(probe))
		require.Equal(t, slices.ContainsFunc(members, probe.Overlaps), set.Overlaps(probe))
		for a := range set.All() {
			for b := range set.All() {
				require.Equal(t, a == b, a.Contains(b), "%s is not minimal", set)
			}
		}
		text, err := json.Marshal(set)
		require.NoError(t, err)
		var back target.Set
		require.NoError(t, json.Unmarshal(text, &back))
		require.True(t, set.Equal(back))
	}
}

func TestOnlyAStarSelectsEverythingInJSON(t *testing.T) {
	var set target.Set
	for _, text := range []string{`[""]`, `[null]`, `["a.b", "*"]`} {
		assert.ErrorIs(t, json.Unmarshal([]byte(text), &set), diag.InvalidAddress, text)
		assert.Zero(t, set.Len())
	}
	require.NoError(t, json.Unmarshal([]byte(`["*"]`), &set))
	assert.True(t, set.Contains(target.Address{}))
}

func TestReservationsConflictOnWrites(t *testing.T) {
	one, all, other := target.NewSet(must("a.b[1]")), target.NewSet(must("a.b")), target.NewSet(must("a.b[2]"))
	conflicts := func(a, b target.Reservation) bool {
		_, forward := a.Conflict(b)
		_, backward := b.Conflict(a)
		assert.Equal(t, forward, backward)
		return forward
	}
	assert.False(t, conflicts(target.Reservation{Read: all}, target.Reservation{Read: all}))
	assert.False(t, conflicts(target.Reservation{Write: one}, target.Reservation{Write: other}))
	assert.True(t, conflicts(target.Reservation{Write: one}, target.Reservation{Read: all}))
	assert.True(t, conflicts(target.Reservation{Write: target.NewSet(target.Address{})}, target.Reservation{Read: one}))
}

func TestListsAsPeopleSaveThem(t *testing.T) {
	clean := "# services\na.b[\"x#y//z\"] # note\n\n  module.m.*  // all of it\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, text := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), utf16} {
		set, err := target.ReadList(strings.NewReader(text))
		require.NoError(t, err)
		assert.Equal(t, `a.b["x#y//z"], module.m`, set.String())
	}
	_, err = target.ReadList(strings.NewReader("a.b\n\na.b[key]\n"))
	assert.ErrorContains(t, err, `line 3`)
}

func FuzzCanonicalFormParsesBack(f *testing.F) {
	for _, seed := range []string{`module.m["a\"b"].data.x.y[3]`, `a.b["$$${x}%%{"]`, "module.a.local.x", "module.a.*", `moved.a.b["k"]`, "resource.a.b", `a.b["\U0010ffff"]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if block, err := target.ParseBlock(text); err == nil {
			again, err := target.ParseBlock(block.String())
			require.NoError(t, err)
			require.Equal(t, block.String(), again.String())
		}
		address, err := target.Parse(text)
		if err != nil || len(text) > 1000 {
			return
		}
		require.Equal(t, address, must(address.String()))
		joined, err := target.Join(slices.Collect(address.Steps())...)
		require.NoError(t, err)
		require.Equal(t, address, joined)
		require.True(t, address.Unkeyed().Contains(address) && address.Parent().Contains(address))
	})
}

func ExampleParse() {
	selector, _ := target.Parse("module.app.*")
	instance, _ := target.Parse(`module.app["eu"].aws_instance.web[2]`)
	fmt.Println(selector, selector.Contains(instance), instance.Block())
	// Output: module.app true module.app.aws_instance.web
}
