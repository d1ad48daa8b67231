package journal

// The flags of an Outside record. With neither of the first two, Path was written
// to, or the record is from a release that did not say.
const (
	// Appeared says that Path is a new name, as far as can be told. A file may have
	// been moved over another, unless Fresh is set too.
	Appeared Flags = 32
	Vanished Flags = 64  // Path is gone
	Folder   Flags = 128 // it is, or was, a directory
)
