package gotest

import (
	"math/rand"
	"slices"
)

// Shuffled returns tests in the order of go test -shuffle. They must be all the Test
// functions of the package, since it shuffles before -run chooses.
func Shuffled(tests []string, seed int64) []string {
	shuffled := slices.Clone(tests)
	rand.New(rand.NewSource(seed)).Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	return shuffled
}
