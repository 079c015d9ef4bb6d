// Package results holds the committed run, which make experiments writes. The
// slides show it when they are given no other.
package results

import _ "embed" // for the record

// Record is the text of blocks.jsonl. It costs nothing until it is read.
//
//go:embed blocks.jsonl
var Record string
