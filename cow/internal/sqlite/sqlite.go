// Package sqlite owns what history knows of SQLite: which files make up one database.
package sqlite

import "strings"

// Magic begins the main file of a database that is not encrypted.
const Magic = "SQLite format 3\x00"

// SharedMemory ends the name of the file that the users of a write-ahead log map.
const SharedMemory = "-shm"

// Suffixes turn the name of a main file into those of its companions.
var Suffixes = []string{"-wal", "-journal", SharedMemory}

// Main returns the name of the main file, and whether name is a companion's. Any other name is its own main file.
func Main(name string) (main string, companion bool) {
	for _, suffix := range Suffixes {
		main, companion = strings.CutSuffix(name, suffix)
		if companion && main != "" && !strings.HasSuffix(main, "/") {
			return main, true
		}
	}
	return name, false
}
