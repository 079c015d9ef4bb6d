package shipped

// Only the test file registers the GIF decoder, so only the test build has it.
var flaky = fixture{"flaky", map[string]string{
	"main_test.go": `package main
import ("testing"; _ "image/gif")` + unitTest,
}}
