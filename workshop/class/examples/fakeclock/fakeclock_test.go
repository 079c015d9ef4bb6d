// Package fakeclock is the worked example of testing/synctest in lesson 7.
package fakeclock

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestReminder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reminders atomic.Int32
		start := time.Now()
		time.AfterFunc(time.Hour, func() { reminders.Add(1) })

		time.Sleep(59 * time.Minute)
		if reminders.Load() != 0 {
			t.Error("the reminder came early")
		}
		time.Sleep(time.Minute)
		synctest.Wait() // lets the reminder's goroutine finish
		if reminders.Load() != 1 {
			t.Error("no reminder after an hour")
		}
		t.Log("time on the fake clock:", time.Since(start))
	})
}
