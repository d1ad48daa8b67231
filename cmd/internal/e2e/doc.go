// Package e2e tests parallax from outside: through its command line and
// through system calls on real mounts.
//
// The test binary doubles as the parallax command and as the worker processes.
// No test skips. Those that need root are built with "-tags root", and the rest
// pass for any user who may use FUSE. For longer runs:
//
//	go test ./cmd/internal/e2e -run Model -model.seeds 20 -model.ops 2000 -timeout 0
//	go test ./cmd/internal/e2e -run Kill -kill.rounds 100 -kill.seed 7 -timeout 0
//
// With -keep, a failed test leaves its scratch folder behind, unmounted.
package e2e
