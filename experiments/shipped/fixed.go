package shipped

// The program registers its own decoder, and the test adds nothing to it.
var fixed = fixture{"fixed", map[string]string{
	"formats.go": `package main
import _ "image/gif"`,
	"main_test.go": `package main
import "testing"` + unitTest,
}}
