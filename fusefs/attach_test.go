package fusefs

import (
	"errors"
	"io/fs"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnUnmountOutlastsAVisitorButNotATenant(t *testing.T) {
	for name, c := range map[string]struct {
		stays       time.Duration
		while, want error
	}{
		"a visitor":       {500 * time.Millisecond, ErrBusy, nil},
		"a tenant":        {2 * time.Second, ErrBusy, ErrBusy},
		"another failure": {time.Millisecond, fs.ErrPermission, fs.ErrPermission},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			err := outlastVisitors(func() error {
				if time.Since(began) < c.stays {
					return c.while
				}
				return nil
			})
			if !errors.Is(err, c.want) {
				t.Errorf("with %s: %v", name, err)
			}
		})
	}
}
