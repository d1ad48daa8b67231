// Package e2e holds the tests that use parallax from outside: through its
// command line, and through system calls on real mounts.
//
// The packages fs, history, faults, commands and agents each test one area, and
// can run alone. They share the package harness. No test skips: those that need
// root are built with "-tags root", and the rest pass for any user who may use
// FUSE. See docs/testing.md.
package e2e
