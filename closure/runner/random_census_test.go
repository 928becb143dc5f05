package runner_test

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/internal/testing/randomws"
)

// onceDiverged are seeds that have found a fault in the closure.
var onceDiverged = []uint64{
	2_000_023, // an edited output reads a resource with count = 0
	2_100_146, // a destroy spares the dependents of other keys
	2_300_231, // a create_before_destroy dependent of what is replaced has lost its key
	2_300_593, // an excluded resource's dependent is also recorded as an orphan's
	2_400_061, // a module's depends_on waits for what the named resource depends on
	2_500_785, // an excluded instance would change its provider with the others
	2_501_958, // like 2_300_231, where a module above it has gained keys
}

// randomSeeds are few, since each takes seconds. The long run looks for new faults.
func randomSeeds(t *testing.T) []uint64 {
	ranges := [][2]uint64{{0, 11}, {randomws.FirstKeyed, randomws.FirstKeyed + 1}}
	for _, seed := range onceDiverged {
		ranges = append(ranges, [2]uint64{seed, seed})
	}
	if chosen := os.Getenv("TFCLOSURE_TEST_SEEDS"); chosen != "" {
		ranges = ranges[:1]
		_, err := fmt.Sscanf(chosen, "%d-%d", &ranges[0][0], &ranges[0][1])
		require.NoError(t, err)
	}
	var seeds []uint64
	for _, r := range ranges {
		for seed := r[0]; seed <= r[1]; seed++ {
			seeds = append(seeds, seed)
		}
	}
	return seeds
}

// census counts what came of the trials, so that a run shows how much it has proven.
type census struct {
	mu        sync.Mutex
	trials    int
	outcomes  map[string]int
	widenings map[closure.Cause]int
}

func newCensus(t *testing.T) *census {
	c := &census{outcomes: map[string]int{}, widenings: map[closure.Cause]int{}}
	t.Cleanup(func() {
		t.Logf("%d seeds\noutcomes: %v\nwidenings: %v", c.trials, c.outcomes, c.widenings)
		assert.LessOrEqual(t, c.outcomes["invalid"], c.trials/10+1, "the generator's workspaces must be valid")
	})
	return c
}

func (c *census) add(tr *trial) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trials++
	c.outcomes[tr.outcome]++
	for _, cause := range tr.causes {
		c.widenings[cause]++
	}
}
