package hunt

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/internal/testkit"
)

// testdata/format1.json is never rewritten.
func TestTheFirstFormatStillOpens(t *testing.T) {
	text := testkit.Read(t, "testdata/format1.json")
	for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
		r, err := decodeRecipe(strings.NewReader(saved))
		testkit.Must(t, err)
		testkit.Equal(t, r.Describe(), "a stall of 10ms before cache.go:31 (hits 2 to 3), GOMAXPROCS=1, the load pauses, GOGC=1, "+
			"TZ=Asia/Kathmandu, the race detector, a start 30ms before a whole second, after TestFill, 4 repeats in one process")
		testkit.Equal(t, r.flags(gotest.Flags{}).Value("tags"), "slow")
	}
}

func TestARecipeIsOnlyData(t *testing.T) {
	text := testkit.Read(t, "testdata/format1.json")
	for _, c := range []struct{ old, bad, want string }{
		{`"format": 1`, `"format": 2`, "format 2"},
		{`"format": 1`, `"format": 1, "env": ["A=b"]`, `unknown field "env"`},
		{`"tags": "slow"`, `"toolexec": "x"`, `unknown field "toolexec"`},
		{`"slow"`, `"a -toolexec=x"`, "tags must be"},
		{`"example.com/shop/cache"`, `"-toolexec=x"`, "package must be"},
		{`"example.com/shop/cache"`, `"../other"`, "package must be"},
		{`"example.com/shop/cache"`, `"example.com/..."`, "package must be"},
		{`"TestFill"`, `"-exec=x"`, "order must be"},
		{`"Asia/Kathmandu"`, `"/etc/passwd"`, "time_zone must be"},
		{`"pauses"`, `"disk"`, "load must be"},
		{`"10ms"`, `"10h"`, "stalls must be"},
		{`"repeats": 4`, `"repeats": 4` + strings.Repeat(" ", maxRecipeSize), "limit of 1 MiB"},
	} {
		_, err := decodeRecipe(strings.NewReader(strings.Replace(text, c.old, c.bad, 1)))
		testkit.Contains(t, fmt.Sprint(err), c.want)
	}
}

func TestShardsShareOutEveryPointOnce(t *testing.T) {
	program, reached := &inject.Program{}, map[int]int{}
	for i := range 300 {
		program.Points = append(program.Points, inject.Point{Place: inject.Place{File: "a.go", Line: i}})
		reached[i] = 1 + i%5
	}
	for _, shards := range [][]int{{0, 1, 2}, {1, 2, 3}} {
		owners := map[int]map[int]bool{}
		for _, shard := range shards {
			h := &hunter{
				Options: Options{Shard: shard, Shards: 3, MaxStall: DefaultMaxStall}, points: program,
				random: rand.New(rand.NewPCG(uint64(shard), 0)), suspects: map[string]*suspect{"T": {name: "T"}},
			}
			h.profiled(outcome{condition: alone("T"), hits: reached})
			mine := map[int]bool{}
			for range 3000 {
				c := condition{delays: h.suspects["T"].sweep.delays(h.random)}
				if c.stall() > DefaultMaxStall || c.stall() < time.Microsecond {
					t.Fatalf("%+v is outside the cap", c.delays)
				}
				for _, d := range c.delays {
					mine[d.Point] = true
				}
			}
			owners[shard] = mine
			if len(mine) < 70 {
				t.Errorf("shard %d has only %d points", shard, len(mine))
			}
		}
		for point := range reached {
			count := 0
			for _, mine := range owners {
				if mine[point] {
					count++
				}
			}
			testkit.Equal(t, count, 1)
		}
	}
}
