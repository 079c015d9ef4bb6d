package maporder

// tags returns the keys of a map. Go starts each iteration at a random place.
func tags() (names []string) {
	for name := range map[string]bool{"a": true, "b": true, "c": true} {
		names = append(names, name)
	}
	return names
}
