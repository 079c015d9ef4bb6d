// Hello is a program to try flakelab test --like on.
package main

import "fmt"

func main() { fmt.Println("hello") }
