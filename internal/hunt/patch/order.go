package patch

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/flakelab/flakelab/internal/gotest"
)

// mostSeeds is nearly always enough for eight tests, which have 40320 orders.
const mostSeeds = 300_000

// orderFlags returns those under which go test runs the wanted tests in their order.
// All has the package's tests, in the order of the source.
func orderFlags(ctx context.Context, all, wanted []string) ([]gotest.Flag, error) {
	// Fuzz targets and examples come after the tests in any case.
	wanted = slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return !slices.Contains(all, name) })
	if hasOrder(all, wanted) {
		return nil, nil
	}
	for seed := int64(1); seed <= mostSeeds && ctx.Err() == nil; seed++ {
		if hasOrder(gotest.Shuffled(all, seed), wanted) {
			return []gotest.Flag{{Name: "shuffle", Value: strconv.FormatInt(seed, 10)}}, nil
		}
	}
	return nil, fmt.Errorf("a patch cannot express the order of %d tests: no -shuffle seed up to %d gives it", len(wanted), mostSeeds)
}

// hasOrder reports whether the wanted tests come in their order, with any others between.
func hasOrder(tests, wanted []string) bool {
	for _, test := range tests {
		if len(wanted) > 0 && test == wanted[0] {
			wanted = wanted[1:]
		}
	}
	return len(wanted) == 0
}
