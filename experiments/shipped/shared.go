package shipped

// A fixture is the program below, and one more file or two.
type fixture struct {
	name  string
	files map[string]string
}

const program = `package main

import ("image"; "log"; "strings")

const pixel = "GIF89a\x01\x00\x01\x00\x00\x00\x00"

func measure() error {
	_, _, err := image.DecodeConfig(strings.NewReader(pixel))
	return err
}

func main() {
	log.SetFlags(0)
	if err := measure(); err != nil { log.Fatal(err) }
}`

const unitTest = `
func TestMeasure(t *testing.T) {
	if err := measure(); err != nil { t.Fatal(err) }
}`
