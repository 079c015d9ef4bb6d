// A correct pipeline, with a generous time-out.
//
// want: nothing
package pipeline

import (
	"sync"
	"testing"
	"time"
)

func TestSubject(t *testing.T) {
	numbers, squares := make(chan int), make(chan int)
	var workers sync.WaitGroup
	for range 3 {
		workers.Go(func() {
			for n := range numbers {
				squares <- n * n
			}
		})
	}
	go func() {
		for n := range 10 {
			numbers <- n
		}
		close(numbers)
		workers.Wait()
		close(squares)
	}()
	for sum := 0; ; {
		select {
		case square, more := <-squares:
			if sum += square; !more {
				if sum != 285 {
					t.Errorf("sum is %d", sum)
				}
				return
			}
		case <-time.After(10 * time.Second):
			t.Fatal("timed out")
		}
	}
}
