// A module of its own keeps these flaky tests out of flakelab's.
module examples

go 1.26
