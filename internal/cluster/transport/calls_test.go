package transport

import (
	"testing"
	"testing/synctest"
)

func TestHeldCallReturnsOnlyOnRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c calls
		held, returned := make(chan func(), 1), make(chan struct{}, 1)
		go func() {
			release, _ := c.hold(t.Context(), "s2")
			held <- release
		}()
		c.enter("s3")()
		if synctest.Wait(); len(held) > 0 {
			t.Fatal("s2 was held with no call to it under way")
		}
		go func() {
			c.enter("s2")()
			returned <- struct{}{}
		}()
		release := <-held
		if synctest.Wait(); len(returned) > 0 {
			t.Fatal("the call returned while it was held")
		}
		release()
		<-returned
	})
}
