package leak

// The connection goes back on every path.
var fixed = suite(6, func(valid bool) bool {
	acquire()
	defer release()
	return valid
})
