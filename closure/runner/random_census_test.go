package runner_test

import (
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
)

// outcome is how a trial has ended.
type outcome string

const (
	agreed   outcome = "agreed"
	diverged outcome = "diverged"
	refused  outcome = "refused"
	invalid  outcome = "invalid" // the engine alone cannot plan or apply it
)

// greatestShare caps the outcomes that prove nothing, so that a product which refuses everything does not pass.
var greatestShare = map[outcome]float64{refused: 0.03, invalid: 0.05}

// feature is an allowance that a trial has needed, or a rare check that it has reached.
type feature string

const (
	outputSeesOtherInstance   feature = "an output sees another instance as it is"
	sparedByValue             feature = "a known value spares a replacement"
	sparedByTrigger           feature = "a quiet trigger spares a replacement"
	triggerWatchesOtherKey    feature = "a trigger watches another key"
	sparedKeepsValue          feature = "what is spared keeps its value"
	readWaitsForOtherInstance feature = "a read waits for another module instance"
	staleDependentComesLater  feature = "a stale dependent comes after a delete"
	orderedByBlockAlone       feature = "one step orders unrelated instances"
	witnessSeesDeferral       feature = "a deferred read hides that instances are unrelated"
	heirIsOnlyNamed           feature = "an heir is only named"
	engineLosesRecord         feature = "the engine loses an inherited record"
	engineLosesDependency     feature = "the engine loses a dependency"
	engineKeepsDependency     feature = "the engine keeps a removed dependency"

	refusal         feature = "the request is refused"
	byChange        feature = "--changed is planned"
	byPattern       feature = "a pattern selects"
	refreshOnly     feature = "the plan only refreshes"
	ofDataSource    feature = "a data source is selected"
	stopsOnInputs   feature = "a condition that needs no resource fails"
	stopsOnWriteSet feature = "a condition that reads the write set fails"
)

type features map[feature]bool

// note records a feature if it is present, and reports whether it is.
func (seen features) note(f feature, isPresent bool) bool {
	if isPresent {
		seen[f] = true
	}
	return isPresent
}

// keptSeeds make the default run. They are few, since each takes seconds, and the long run looks for new faults.
// Each must go on showing its features: find another seed if one stops, and delete an allowance that none needs.
var keptSeeds = map[uint64][]feature{
	// These have found a fault in the closure.
	2_000_023: {byChange},            // an edited output reads a resource with count = 0
	2_100_146: {orderedByBlockAlone}, // a destroy spares the dependents of other keys
	2_300_231: nil,                   // a create_before_destroy dependent of what is replaced has lost its key
	2_300_593: nil,                   // an excluded resource's dependent is also recorded as an orphan's
	2_400_061: nil,                   // a module's depends_on waits for what the named resource depends on
	2_500_785: nil,                   // an excluded instance would change its provider with the others
	2_501_958: nil,                   // like 2_300_231, where a module above it has gained keys
	8_000_727: nil,                   // like 2_500_785, for one selected instance of a data source

	2_000_157: {engineLosesRecord, staleDependentComesLater},
	2_300_289: {heirIsOnlyNamed},
	2_600_197: {engineLosesDependency, outputSeesOtherInstance},
	3_000_266: {sparedByValue, sparedByTrigger, triggerWatchesOtherKey, sparedKeepsValue},
	3_000_376: {engineKeepsDependency},
	4_000_012: {refreshOnly, byPattern},
	4_000_016: {stopsOnWriteSet, byChange, ofDataSource},
	4_000_027: {stopsOnInputs, byChange},
	4_100_334: {witnessSeesDeferral},
	4_200_020: {readWaitsForOtherInstance},
	8_000_314: {orderedByBlockAlone}, // only another output of a module instance leads to what is deleted

	// These diverge if a widening is lost.
	4_004_497: {byChange}, // create-before-destroy
	4_007_760: {byChange}, // triggered
}

func isDefaultRun() bool { return os.Getenv("TFCLOSURE_TEST_SEEDS") == "" }

// plansChanged spares the default run a plan for the seeds that are kept for their requests alone.
func plansChanged(seed uint64) bool {
	return !isDefaultRun() || slices.Contains(keptSeeds[seed], byChange)
}

func randomSeeds(t *testing.T) (seeds []uint64) {
	if isDefaultRun() {
		return slices.Sorted(maps.Keys(keptSeeds))
	}
	for part := range strings.SplitSeq(os.Getenv("TFCLOSURE_TEST_SEEDS"), ",") {
		ends := strings.SplitN(part, "-", 2)
		from, err := strconv.ParseUint(ends[0], 10, 64)
		require.NoError(t, err, "TFCLOSURE_TEST_SEEDS")
		to, err := strconv.ParseUint(ends[len(ends)-1], 10, 64)
		require.NoError(t, err, "TFCLOSURE_TEST_SEEDS")
		require.LessOrEqual(t, from, to, "TFCLOSURE_TEST_SEEDS")
		for seed := from; seed <= to; seed++ {
			seeds = append(seeds, seed)
		}
	}
	return seeds
}

// census counts what came of the trials, so that a run shows how much it has proven.
type census struct {
	mu        sync.Mutex
	trials    int
	outcomes  map[outcome]int
	widenings map[closure.Cause]int
	seeds     map[feature][]uint64
}

func newCensus(t *testing.T) *census {
	c := &census{outcomes: map[outcome]int{}, widenings: map[closure.Cause]int{}, seeds: map[feature][]uint64{}}
	t.Cleanup(func() {
		t.Log(c)
		if isDefaultRun() { // each kept seed is held to its own outcome
			return
		}
		for capped, share := range greatestShare {
			expected := share * float64(c.trials)
			// One standard deviation more, since a short run can be unlucky.
			assert.LessOrEqual(t, float64(c.outcomes[capped]), math.Ceil(expected+math.Sqrt(expected)), "too many seeds are %s", capped)
		}
	})
	return c
}

func (c *census) add(tr *trial) {
	causes := slices.Compact(slices.Sorted(slices.Values(tr.causes)))
	tr.t.Logf("%s: %q, widened by %v", tr.outcome, slices.Sorted(maps.Keys(tr.features)), causes)
	shows, isKept := keptSeeds[tr.seed]
	for _, f := range shows {
		assert.True(tr.t, tr.features[f], "the seed is kept to show that %s, and no longer does", f)
	}
	if isKept {
		assert.Equal(tr.t, agreed, tr.outcome)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trials++
	c.outcomes[tr.outcome]++
	for _, cause := range causes {
		c.widenings[cause]++
	}
	for f := range tr.features {
		c.seeds[f] = append(c.seeds[f], tr.seed)
	}
}

func (c *census) String() string {
	text := fmt.Sprintf("%d seeds\noutcomes: %v\nwidenings: %v", c.trials, c.outcomes, c.widenings)
	for _, f := range slices.Sorted(maps.Keys(c.seeds)) {
		text += fmt.Sprintf("\n%s: %d, such as %d", f, len(c.seeds[f]), slices.Min(c.seeds[f]))
	}
	return text
}
