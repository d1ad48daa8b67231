package journal

import (
	"strings"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/tree"
	"parallax/cow/internal/wire"
)

// Kind says what a record means. The numbers are part of the format.
type Kind uint8

// The kinds of record. docs/store.md lists the fields of each.
const (
	Damage Kind = 0 // never stored: bytes that a scan could not read

	Opened Kind = 1 // a process took the store
	Closed Kind = 2 // it let go in good order
	Synced Kind = 3 // all changes before Time have their records on the disk
	Doubt  Kind = 4 // Paths changed just before a power cut
	Lend   Kind = 5 // Path is about to have a wider mode than Mode, for one call
	Return Kind = 6 // the last Lend is over
	Void   Kind = 7 // the change announced by the record before this one did not happen
	Pulse  Kind = 8 // the process was still changing files at Time

	Begin   Kind = 16 // a snapshot begins
	Relabel Kind = 17 // its command is better known now
	End     Kind = 18 // it has all of its records

	Attrs    Kind = 32 // Path had these attributes
	Blocks   Kind = 33 // Path had these bytes, or a hole, at Offset
	Create   Kind = 34 // Path is about to be made, perhaps again: see Origin
	Link     Kind = 35 // Path is about to become another name of Other
	Remove   Kind = 36 // Path is about to go; its inode will be at Heir
	Rename   Kind = 37 // Path is about to move to Other; an inode there will be at Heir
	Exchange Kind = 38 // Path and Other are about to swap
	Seal     Kind = 39 // the changes to Path since its last Attrs left it with Stamp
	Outside  Kind = 40 // Path was changed beneath the mount
	Seen     Kind = 41 // Path has Stamp, just before or after a change to its names

	Forgot  Kind = 48 // Path is to be left alone by whatever goes back past this record
	Dropped Kind = 49 // the file held at Path, or else the bytes of the record at Offset, are erased
	Cooled  Kind = 50 // the bytes of the record at Offset are now in Blob
	Summed  Kind = 51 // Blob has the digest of the file held at Path

	Unflushed Kind = 52 // a power cut may have lost what was written to Path since the record at Offset
)

// IsAnchor reports whether a replay may start at a record of kind k.
func (k Kind) IsAnchor() bool { return k >= Opened && k <= Synced }

// IsLoan reports whether k is about a loan. Recovery may need one to see whether a
// change happened, so they do not part a record from its Void.
func (k Kind) IsLoan() bool { return k == Lend || k == Return }

// ChangesNames reports whether k announces a change to a directory. Unlike a
// pre-image, such a record is true only if the change then happened.
func (k Kind) ChangesNames() bool { return k >= Create && k <= Exchange }

// Flags tell what a change means to its snapshot. Rollback does not need them.
type Flags uint8

// The flags of a change.
const (
	Fresh       Flags = 1 << iota // the snapshot made the inode at Path itself
	Counted                       // the snapshot has counted that inode as modified
	FreshVictim                   // it made the inode that a rename replaces
	Forgotten                     // of Dropped: it was asked for, and not to make room
	Unwritten                     // of Dropped: a power cut lost the bytes
	Bulky                         // of Dropped: it could not be made again, and went for its room or by gc --drop
)

// The flags of records about changes that did not pass the mount. An Outside record has its own
// meanings for the first two.
const (
	Continued   Flags = 64  // it counts only together with the next record
	Late        Flags = 128 // its change had happened when it was written
	Regenerable Flags = 4   // of Create and Outside: Path is a regenerable folder
	Vouched     Flags = 2   // of Seen: the ctime moved after this, and the contents did not
)

// Has reports whether r has a flag that is shared by the kinds from Attrs on.
func (r *Record) Has(flag Flags) bool { return r.Kind != Outside && r.Flags&flag != 0 }

// A Record is one entry of the journal. Each kind uses a few of the fields.
type Record struct {
	Kind     Kind
	Snapshot uint64
	Time     int64 // nanoseconds since 1970

	Anchor Anchor
	Paths  []string
	Cause  Cause

	Flags          Flags
	Path, Other    string
	Heir           string
	Mode           uint32 // of Path; only the type, except in a Lend
	Victim         uint32 // the type of what a rename replaces
	Ino            uint64 // of Path, to tell after a crash whether it moved
	Attrs          tree.Attrs
	Stamp          tree.Stamp // of Path, or of the file that goes to Heir
	Offset, Length int64
	Blob           blobs.Ref
	Origin         Origin

	// The journal sets these when it writes or reads the record.
	Pos    int64
	Frame  []byte // good until the next append, or the end of the scan's callback
	Voided bool
}

// An Anchor has what a start needs to know of the records before it.
type Anchor struct {
	Boot    string // it changes when the filesystem's cache is lost
	Held    int64  // the room that held files take
	Summed  int64  // the files that were deleted before this position have their digests
	Flushed int64  // the contents that were written before this position are on the disk
	Strict  bool   // destructive changes wait for their records to be synced
}

// An Origin says what a rollback is making again, so that history knows the two for one.
type Origin struct {
	Held    string // a packed file, by the path at which it was held
	Removal int64  // a directory, by the position of the record that removed it
}

// A Cause says why a snapshot exists.
type Cause struct {
	Kind    uint8
	Session string
	Command string
	Via     string
	Message string
	PID     int
	Target  uint64 // of a rollback or an undo
	Partial bool   // a rollback of some paths, or an undo that leaves a rest
	Undoes  string // the session that an undo takes back
}

// Fields implements wire.Value.
func (c *Cause) Fields(w *wire.Codec) {
	wire.Uint(w, &c.Kind)
	wire.String(w, &c.Session)
	wire.String(w, &c.Command)
	wire.String(w, &c.Via)
	wire.String(w, &c.Message)
	wire.Int(w, &c.PID)
	wire.Uint(w, &c.Target)
	wire.Bool(w, &c.Partial)
	wire.String(w, &c.Undoes)
}

// Fields implements wire.Value.
func (r *Record) Fields(c *wire.Codec) {
	wire.Uint(c, &r.Kind)
	wire.Uint(c, &r.Snapshot)
	if r.Kind >= Attrs {
		wire.Uint(c, &r.Flags)
		path(c, &r.Path)
	}
	switch r.Kind {
	case Opened, Closed, Synced:
		wire.Int(c, &r.Time)
		wire.String(c, &r.Anchor.Boot)
		wire.Int(c, &r.Anchor.Held)
		wire.Int(c, &r.Anchor.Summed)
		wire.Int(c, &r.Anchor.Flushed)
		wire.Bool(c, &r.Anchor.Strict)
	case End, Pulse:
		wire.Int(c, &r.Time)
	case Doubt:
		wire.List(c, &r.Paths, path)
	case Lend:
		path(c, &r.Path)
		wire.Uint(c, &r.Mode)
	case Return, Void, Outside, Forgot:
	case Begin, Relabel:
		wire.Int(c, &r.Time)
		r.Cause.Fields(c)
	case Attrs:
		attrs(c, &r.Attrs)
		stamp(c, &r.Stamp)
	case Seal, Seen:
		stamp(c, &r.Stamp)
	case Dropped, Unflushed:
		wire.Int(c, &r.Offset)
	case Summed:
		r.Blob.Fields(c)
	case Cooled:
		wire.Int(c, &r.Offset)
		r.Blob.Fields(c)
	case Blocks:
		wire.Int(c, &r.Offset)
		wire.Int(c, &r.Length)
		c.Require(r.Offset >= 0 && r.Length > 0 && r.Offset+r.Length > 0)
		r.Blob.Fields(c)
	case Create:
		wire.Uint(c, &r.Mode)
		path(c, &r.Origin.Held)
		wire.Int(c, &r.Origin.Removal)
	case Link:
		wire.Uint(c, &r.Mode)
		path(c, &r.Other)
	case Remove:
		wire.Uint(c, &r.Mode)
		path(c, &r.Heir)
		stamp(c, &r.Stamp)
	case Rename:
		wire.Uint(c, &r.Mode)
		path(c, &r.Other)
		wire.Uint(c, &r.Ino)
		wire.Uint(c, &r.Victim)
		path(c, &r.Heir)
		stamp(c, &r.Stamp)
	case Exchange:
		path(c, &r.Other)
		wire.Uint(c, &r.Ino)
	default:
		c.Require(false)
	}
}

func attrs(c *wire.Codec, a *tree.Attrs) {
	wire.Uint(c, &a.Mode)
	wire.Uint(c, &a.UID)
	wire.Uint(c, &a.GID)
	wire.Int(c, &a.Size)
	wire.Int(c, &a.Mtime.Sec)
	wire.Int(c, &a.Mtime.Nsec)
	Xattrs(c, &a.Xattrs)
}

// Xattrs reads or writes extended attributes, as the journal and the baseline store them.
func Xattrs(c *wire.Codec, list *[]tree.Xattr) {
	wire.List(c, list, func(c *wire.Codec, x *tree.Xattr) {
		wire.String(c, &x.Name)
		wire.String(c, &x.Value)
	})
}

func stamp(c *wire.Codec, s *tree.Stamp) {
	present := *s != tree.Stamp{}
	wire.Bool(c, &present)
	if !present {
		return
	}
	wire.Int(c, &s.Size)
	wire.Int(c, &s.Mtime)
	wire.Int(c, &s.Ctime)
	wire.Uint(c, &s.Ino)
	wire.Uint(c, &s.Links)
	wire.Uint(c, &s.Mode)
}

// IsHeld reports whether a record's path is that of a deleted file in the store.
func IsHeld(path string) bool { return strings.HasPrefix(path, "/") }

// Touches reports whether r is a change that its author meant, rather than a
// pre-image that came with one.
func (r *Record) Touches() bool {
	return !r.Voided && (r.Kind.ChangesNames() || r.Kind == Outside || r.Kind == Attrs && r.Flags&Counted == 0)
}

// path refuses what could lead out of the workspace: a store may come from anywhere.
func path(c *wire.Codec, p *string) {
	wire.String(c, p)
	if *p == "" || *p == "." {
		return
	}
	for name := range strings.SplitSeq(strings.TrimPrefix(*p, "/"), "/") {
		c.Require(name != "" && name != "." && name != "..")
	}
}
