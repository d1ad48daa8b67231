// Package cow owns the history of a workspace: the journal, the pre-images, the
// snapshots, and the way back. It knows nothing of FUSE.
//
// A Store stands between its users and the files. Reading passes straight
// through. Every change passes through Store.Change, and none happens before the
// way back is in the journal. A rollback is made of the same changes, so it can
// be taken back like any other, and after a crash it is.
//
// This package only wires the jobs together. Each has a package under internal, which
// docs/architecture.md lists. docs/store.md describes what lies on the disk.
package cow
