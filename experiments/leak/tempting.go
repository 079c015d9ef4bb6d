package leak

// A bigger pool lasts until somebody adds a test.
var tempting = suite(7, leakyQuery)
