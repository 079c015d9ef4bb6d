package hunt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"hash/crc32"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/loadgen"
)

// The version of recipes, and their limits.
const (
	RecipeFormat  = 1
	LongestStall  = 10 * time.Second
	maxRecipeSize = 1 << 20
)

// Recipe is the condition under which one test fails. It is data: no field can
// name a program, a flag or an environment variable.
type Recipe struct {
	Format  int    `json:"format"`
	Package string `json:"package"`
	Test    string `json:"test"`
	Subtest string `json:"failing_subtest,omitempty"`
	Only    string `json:"run,omitempty"` // a -run pattern that chooses subtests
	Cause   Cause  `json:"cause"`
	// Order lists the tests to run, if Test needs company.
	Order   []string `json:"order,omitempty"`
	Repeats int      `json:"repeats,omitempty"`
	Setting
	Stalls []Stall `json:"stalls,omitempty"`
	Build  Build   `json:"build,omitzero"`
	// Usual is how long the test took, by which verify notices a longer sleep.
	Usual     Duration `json:"usual_time"`
	HangAfter Duration `json:"hang_after,omitempty"`
	// Unconfirmed is set if the failure was seen, but not again under the recipe.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}

// Stall holds up the goroutine that reaches a place.
type Stall struct {
	inject.Place
	FirstHit int      `json:"first_hit"`
	LastHit  int      `json:"last_hit"`
	For      Duration `json:"for"`
}

// Build holds those of the user's go test flags that can run nothing.
type Build struct {
	Tags     string `json:"tags,omitempty"`
	Race     bool   `json:"race,omitempty"`
	Trimpath bool   `json:"trimpath,omitempty"`
	Short    bool   `json:"short,omitempty"`
}

func buildOf(flags gotest.Flags) Build {
	return Build{flags.Value("tags"), flags.On("race"), flags.On("trimpath"), flags.On("short")}
}

// flags returns the recipe's go test flags, under any that the user adds.
func (r Recipe) flags(user gotest.Flags) gotest.Flags {
	var flags gotest.Flags
	for name, on := range map[string]bool{"race": r.Build.Race, "trimpath": r.Build.Trimpath, "short": r.Build.Short} {
		if on {
			flags = flags.With(name, "true")
		}
	}
	if r.Build.Tags != "" {
		flags = flags.With("tags", r.Build.Tags)
	}
	only, _ := gotest.ParsePattern(r.Only) // ReadRecipe has checked it
	return user.Over(flags).With("run", only.Only(r.Test))
}

// Describe says in words what the recipe does.
func (r Recipe) Describe() string {
	var words []string
	for _, s := range r.Stalls {
		hits := fmt.Sprintf("hit %d", s.FirstHit)
		if s.LastHit > s.FirstHit {
			hits = fmt.Sprintf("hits %d to %d", s.FirstHit, s.LastHit)
		}
		words = append(words, fmt.Sprintf("a stall of %v before %s:%d (%s)", s.For, path.Base(s.File), s.Line, hits))
	}
	words = append(words, r.words()...)
	if i := slices.Index(r.Order, r.Test); i >= 0 && i == len(r.Order)-1 {
		words = append(words, "after "+listed(r.Order[:i]))
	} else if i >= 0 {
		words = append(words, "together with "+listed(others(r.Order, r.Test)))
	}
	if r.Repeats > 1 {
		words = append(words, fmt.Sprintf("%d repeats in one process", r.Repeats))
	}
	if words == nil {
		return "alone and undisturbed"
	}
	return strings.Join(words, ", ")
}

// save writes the recipe, and beside it the whole output of a failure.
func (f *Finding) save(dir, signature string) error {
	const longestName = 80
	base := fmt.Sprintf("%.*s-%s-%04x", longestName, f.Test, f.Cause, crc32.ChecksumIEEE([]byte(f.Package+signature))&0xffff)
	dir = gotest.Shown(dir)
	f.Recipe, f.Output = filepath.Join(dir, base+".json"), filepath.Join(dir, base+".log")
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return errors.Join(encoder.Encode(f.recipe), os.MkdirAll(dir, 0o755),
		os.WriteFile(f.Recipe, text.Bytes(), 0o644), os.WriteFile(f.Output, []byte(f.fullText), 0o644))
}

// ReadRecipe reads and checks a recipe.
func ReadRecipe(name string) (Recipe, error) {
	file, err := os.Open(name)
	if err != nil {
		return Recipe{}, err
	}
	defer file.Close()
	r, err := decodeRecipe(file)
	if err != nil {
		return r, fmt.Errorf("the recipe %s: %w", name, err)
	}
	return r, nil
}

func decodeRecipe(file io.Reader) (r Recipe, err error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxRecipeSize+1))
	if err != nil {
		return r, err
	} else if len(text) > maxRecipeSize {
		return r, errors.New("it is larger than the limit of 1 MiB")
	}
	var version struct{ Format int }
	if err := json.Unmarshal(text, &version); err != nil {
		return r, fmt.Errorf("it is not JSON: %w", err)
	} else if version.Format != RecipeFormat {
		return r, fmt.Errorf("it has format %d and this flakelab reads format %d", version.Format, RecipeFormat)
	}
	// A field that was ignored would make a run look like the recipe's when it is not.
	strict := json.NewDecoder(bytes.NewReader(text))
	strict.DisallowUnknownFields()
	if err := strict.Decode(&r); err != nil {
		return r, err
	}
	return r, r.check()
}

var (
	importPath = regexp.MustCompile(`^[\w~][\w.~+-]*(/[\w~.][\w.~+-]*)*$`)
	zoneName   = regexp.MustCompile(`^(\w[\w+-]*(/[\w+-]+)*)?$`)
	buildTags  = regexp.MustCompile(`^[\w., ]*$`)
)

func (r Recipe) check() error {
	within := func(d Duration, most time.Duration) bool { return d >= 0 && time.Duration(d) <= most }
	_, badPattern := gotest.ParsePattern(r.Only)
	for _, field := range []struct {
		name string
		ok   bool
		want string
	}{
		{"package", importPath.MatchString(r.Package) && !strings.Contains(r.Package, "..") && !strings.HasSuffix(r.Package, ".go"), "one import path"},
		{"test", token.IsIdentifier(r.Test), "the name of a test function"},
		{"run", badPattern == nil, "a -run pattern"},
		{"order", r.Order == nil || slices.Contains(r.Order, r.Test) && !slices.ContainsFunc(r.Order, func(s string) bool { return !token.IsIdentifier(s) }), "test names, the test's among them"},
		{"repeats", r.Repeats >= 0 && r.Repeats <= 10000, "at most 10000"},
		{"gomaxprocs", r.GOMAXPROCS >= 0 && r.GOMAXPROCS <= 1024, "at most 1024"},
		{"gc_percent", r.GCPercent >= 0 && r.GCPercent <= 100, "at most 100"},
		{"load", r.Load == loadgen.Load{} || r.Load.Kind == loadgen.Pauses || r.Load == loadgen.Load{Kind: loadgen.Processes}, "processes or pauses"},
		{"time_zone", zoneName.MatchString(r.Zone), "a name such as Asia/Tokyo"},
		{"start_before_second", within(r.BeforeSecond, time.Second), "at most 1s"},
		{"usual_time and hang_after", within(r.Usual, time.Hour) && within(r.HangAfter, time.Hour), "at most 1h"},
		{"tags", buildTags.MatchString(r.Build.Tags), "build tags"},
		{"stalls", len(r.Stalls) <= 8 && !slices.ContainsFunc(r.Stalls, func(s Stall) bool {
			return s.FirstHit < 1 || s.LastHit < s.FirstHit || s.LastHit > inject.MaxHit || s.For <= 0 || !within(s.For, LongestStall)
		}), "at most 8, each of up to 10s at hits from 1 to 65536"},
	} {
		if !field.ok {
			return fmt.Errorf("%s must be %s", field.name, field.want)
		}
	}
	return nil
}
