package hunt

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	_ "github.com/flakelab/flakelab/internal/testkit" // seeds the property test
)

func TestShardsShareOutEveryTestOnceAndEvenly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var packages []*trial.Package
		total := 0
		for i, tests := range rapid.SliceOfN(rapid.IntRange(1, 40), 1, 12).Draw(t, "tests") {
			p := &trial.Package{ImportPath: fmt.Sprint("p", i)}
			for n := range tests {
				p.Selected = append(p.Selected, fmt.Sprint("Test", n))
			}
			packages, total = append(packages, p), total+tests
		}
		shards, first := rapid.IntRange(1, total).Draw(t, "shards"), rapid.IntRange(0, 1).Draw(t, "first")
		owners, builds := map[testID]int{}, 0
		for index := first; index < first+shards; index++ {
			own, _ := Shard{index, shards}.take(packages)
			tests := 0
			for _, p := range own {
				for _, test := range p.Selected {
					owners[testID{p.ImportPath, test}]++
					tests++
				}
			}
			if builds += len(own); tests < total/shards || tests > total/shards+1 {
				t.Fatalf("shard %d of %d has %d of %d tests", index, shards, tests, total)
			}
		}
		for test, count := range owners {
			if count != 1 {
				t.Fatalf("%v is in %d shards", test, count)
			}
		}
		if len(owners) != total || builds > len(packages)+shards-1 {
			t.Fatalf("%d of %d tests, in %d builds of %d packages", len(owners), total, builds, len(packages))
		}
	})
}

func TestShardsOfTooFewTestsEachGetAll(t *testing.T) {
	own, isWhole := Shard{2, 4}.take([]*trial.Package{{Selected: []string{"TestA"}}})
	if !isWhole || len(own) != 1 {
		t.Errorf("got %v, and isWhole is %v", own, isWhole)
	}
}
