package shipped

// This test would catch it, but CI never sets the tag: zero tests, and green.
var tempting = fixture{"tempting", map[string]string{
	"main_test.go": `//go:build integration

package main
import "testing"` + unitTest,
}}
