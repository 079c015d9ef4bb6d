package history

import (
	"cmp"
	"strings"

	"github.com/flakelab/flakelab/internal/signature"
)

// buildErrors keeps the first error of each package, which go prints long before its FAIL.
type buildErrors struct {
	byPackage map[string]string
	latest    string
	// header is the package that the line before has named, if it was a header.
	header string
}

func (b *buildErrors) take(line string) {
	line = strings.TrimSpace(line)
	if m := signature.BuildHeader.FindStringSubmatch(line); m != nil {
		b.header = builtPackage(m[1])
	} else if b.header != "" {
		b.latest = signature.Of(line)
		b.byPackage[b.header], b.header = b.latest, ""
	}
}

// of falls back on the latest error, since text does not say which import has failed a build.
func (b *buildErrors) of(failedBuild string) string {
	return cmp.Or(b.byPackage[builtPackage(failedBuild)], b.latest)
}

// builtPackage gives "m" for each of "m [m.test]", "m_test [m.test]" and "m.test".
func builtPackage(build string) string {
	name, _, _ := strings.Cut(build, " ")
	return strings.TrimSuffix(strings.TrimSuffix(name, "_test"), ".test")
}
