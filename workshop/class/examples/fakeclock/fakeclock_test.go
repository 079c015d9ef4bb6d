// Package fakeclock is the worked example of testing/synctest in lesson 7.
package fakeclock

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		start := time.Now()

		time.Sleep(time.Hour - time.Nanosecond)
		if ctx.Err() != nil {
			t.Error("the context ended early")
		}
		time.Sleep(time.Nanosecond)
		synctest.Wait() // lets the context's timer finish its work
		if ctx.Err() == nil {
			t.Error("the context outlived its hour")
		}
		t.Log("time on the fake clock:", time.Since(start))
	})
}
