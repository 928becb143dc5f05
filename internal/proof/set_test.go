package proof

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tfclosure/tfclosure/internal/instances"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func verdicts(verdict instances.Verdict, from, to int) map[instances.Key]instances.Verdict {
	all := map[instances.Key]instances.Verdict{}
	for i := from; i < to; i++ {
		all[instances.Key{byte(i), byte(i >> 8)}] = verdict
	}
	return all
}

func TestTheLaterVerdictHoldsInAnyOrder(t *testing.T) {
	earlier, later := Segment(verdicts(instances.Unchanged, 0, 2), noon), Segment(verdicts(instances.Refuted, 1, 2), noon.Add(time.Second))
	for _, set := range []*Set{Read(earlier, later), Read(later, earlier)} {
		assert.Equal(t, instances.Unchanged, set.Verdict(instances.Key{0}))
		assert.Equal(t, instances.Refuted, set.Verdict(instances.Key{1}))
	}
}

func TestADamagedSegmentIsPassedOver(t *testing.T) {
	segment := Segment(verdicts(instances.Unchanged, 0, 2), noon)
	for i := range segment {
		flipped := bytes.Clone(segment)
		flipped[i] ^= 1
		assert.Zero(t, Read(flipped, segment[:i]).Len(), "at byte %d", i)
	}
}

func TestUnusedProofsAreDropped(t *testing.T) {
	set := Read(Segment(verdicts(instances.Unchanged, 0, 1000), noon))
	set.Verdict(instances.Key{7})
	assert.True(t, set.NeedsTidying(noon))
	assert.Equal(t, 1+fewUnused, Read(set.Tidied(noon.Add(time.Hour), true)).Len())
	assert.Equal(t, 1000, Read(set.Tidied(noon.Add(time.Hour), false)).Len())
	old := Read(set.Tidied(noon.Add(unusedFor), false))
	assert.Equal(t, 1, old.Len())
	assert.Equal(t, instances.Unchanged, old.Verdict(instances.Key{7}))
}
