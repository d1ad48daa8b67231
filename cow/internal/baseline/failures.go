package baseline

import (
	"errors"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/reserve"
)

// The baseline may hold the only copy of what has changed since. So a failure to read a part of it
// is no reason to give that up, unless the failure is here to stay.

// isShortage reports a failure that says nothing about what was being read.
func isShortage(err error) bool {
	return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM) || reserve.IsFull(err)
}

// mayPass also allows for a disk that fails just once. It is for Check to decide that it is broken.
func mayPass(err error) bool { return isShortage(err) || errors.Is(err, unix.EIO) }

// readable reports whether a pre-image could be read. A shortage ends the comparison, so that the
// next one tries again.
func (c *comparison) readable(err error) bool {
	if isShortage(err) {
		c.ok(err)
	}
	return err == nil
}
