package diag_test

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tfclosure/tfclosure/diag"
)

func TestFromKeepsEveryBranch(t *testing.T) {
	first := diag.Errorf(diag.InvalidState, "cannot read: %w", fs.ErrNotExist)
	err := fmt.Errorf("loading: %w", errors.Join(first, errors.New("plain"), fmt.Errorf("coded: %w", diag.Cycle)))
	assert.ErrorIs(t, err, fs.ErrNotExist)
	var codes []diag.Code
	for _, d := range diag.From(err) {
		codes = append(codes, d.Code)
	}
	assert.Equal(t, []diag.Code{diag.InvalidState, diag.Failed, diag.Cycle}, codes)
	assert.NoError(t, diag.List{diag.Warningf(diag.Usage, "only a warning")}.Err())
}

func ExampleFrom() {
	var err error = diag.Errorf(diag.TargetNotFound, "aws_vpc.mian matches nothing").WithFix("did you mean aws_vpc.main?")
	fmt.Println(errors.Is(err, diag.TargetNotFound), diag.From(err)[0].Fixes)
	// Output: true [did you mean aws_vpc.main?]
}
