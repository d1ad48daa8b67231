// Package sqlite owns what history knows of SQLite: which files make up one database.
package sqlite

import "strings"

// Magic begins the main file of a database that is not encrypted.
const Magic = "SQLite format 3\x00"

// SharedMemory ends the name of the file that the users of a write-ahead log map.
const SharedMemory = "-shm"

// Suffixes turn the name of a main file into those of its companions.
var Suffixes = []string{"-wal", "-journal", SharedMemory}

// SmallestPage divides the size of every main file.
const SmallestPage = 512

// Files returns the name of a main file, and then those that its companions would have.
func Files(main string) []string {
	files := []string{main}
	for _, suffix := range Suffixes {
		files = append(files, main+suffix)
	}
	return files
}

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

// Same reports whether two names would belong to one database.
func Same(a, b string) bool {
	a, _ = Main(a)
	b, _ = Main(b)
	return a == b
}
