package leak

// The report test fails once four others have run before it.
var flaky = suite(6, leakyQuery)
