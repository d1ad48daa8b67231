package rest

import (
	"testing"
	"time"
)

func TestALinkWorksOnceAndSoon(t *testing.T) {
	var codes loginCodes
	now := time.Now()
	if codes.redeem("", now) {
		t.Error("no code was taken for one")
	}
	early, late := codes.issue(now), codes.issue(now)
	if !codes.redeem(early, now.Add(codeLifetime-time.Second)) || codes.redeem(early, now) {
		t.Error("a code did not work exactly once")
	}
	if codes.redeem(late, now.Add(codeLifetime+time.Second)) {
		t.Error("a code outlived its time")
	}
}
