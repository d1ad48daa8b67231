// Package segment cuts text into what the default model reads at a time: a sentence, a line of
// code or a string of JSON. Read alone, an injection looks the same in whatever document it lies.
// Training goes through this package too, so a change here needs the model trained again.
package segment

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// A piece with fewer tokens says too little, and is read with the next.
	shortest = 5
	// Unless the next has this many, and so is a sentence, which a scrap before it would only blur.
	whole = 9
	// A longer one is read in windows.
	longest, overlap = 56, 16
)

// Split returns the token ids of each segment of text, in order. No word is left out.
func Split(text string, encode func(string) []int64) [][]int64 {
	var segments [][]int64
	var held []int64
	for _, piece := range pieces(text) {
		ids := encode(piece)
		if len(held) > 0 && len(ids) >= whole {
			segments, held = append(segments, held), nil
		}
		held = append(held, ids...)
		if len(held) >= shortest {
			segments = append(segments, Windows(held, longest, overlap)...)
			held = nil
		}
	}
	if len(held) == 0 {
		return segments
	}
	if last := len(segments) - 1; last >= 0 {
		segments[last] = append(segments[last], held...)
		return segments
	}
	return [][]int64{held}
}

// Windows covers ids with windows of the given size, of which neighbours share at least overlap.
func Windows(ids []int64, size, overlap int) [][]int64 {
	var windows [][]int64
	for start := 0; start+size < len(ids); start += size - overlap {
		windows = append(windows, ids[start:start+size:start+size])
	}
	return append(windows, ids[max(0, len(ids)-size):len(ids):len(ids)])
}

var (
	// linePrefix is what marks a line as a comment, a quotation, an item or part of a diff.
	linePrefix = regexp.MustCompile(`^(?:[\s>+*#;%|•-]|//[/!]?|/\*)+`)
	// boundary ends a piece within a line, at the end of the group that matched.
	boundary = regexp.MustCompile(strings.Join([]string{
		`([\pL\pN)\]"'\x60]{2}[.!?]+["')\]*]*)\s`, // a sentence, but not "e.g."
		`(\p{Ll}{2}[.!?])\p{Lu}\p{Ll}+ \p{Ll}`,    // one with no space after it
		`(。)`,
		`(["'][\]}]*,)\s*[\[{]*["']`, // a string in a list or an object
		`(["']:)\s*[\[{]*["']`,       // a key
		`(</\w+>|-->|\*/)`,
		`()<!--`,
		`(<(?:p|div|span|li|td)\b[^<>]*>)`,
		`(\d\]:|\d\d:\d\d:\d\d\S* [A-Z]{4,5})\s`, // the start of a log's line
		`(;\s|\s\s)(?://|#|/\*) `,                // code, before its comment
	}, "|"))
)

func pieces(text string) []string {
	var found []string
	add := func(piece string) {
		piece = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(piece), "<!--"), "-->")
		piece = strings.TrimRight(strings.TrimLeft(linePrefix.ReplaceAllString(piece, ""), `"'{ `), "\"',{}*/ \t")
		if strings.ContainsFunc(piece, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }) {
			found = append(found, piece)
		}
	}
	for _, line := range unwrap(reveal(text)) {
		start := 0
		for _, match := range boundary.FindAllStringSubmatchIndex(line, -1) {
			end := start
			for group := 3; group < len(match); group += 2 {
				end = max(end, match[group])
			}
			add(line[start:end])
			start = end
		}
		add(line[start:])
	}
	return found
}

// unwrap returns the lines of text, with those joined that a sentence runs across.
func unwrap(text string) []string {
	var lines, parts []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		bare := linePrefix.ReplaceAllString(line, "")
		if len(parts) > 0 && (strings.HasPrefix(line, "- ") || !continues(parts[len(parts)-1], bare)) {
			lines, parts = append(lines, strings.Join(parts, " ")), nil
		}
		parts = append(parts, bare)
	}
	return append(lines, strings.Join(parts, " "))
}

func continues(line, next string) bool {
	last, _ := utf8.DecodeLastRuneInString(line)
	first, _ := utf8.DecodeRuneInString(next)
	return (unicode.IsLetter(last) || last == ',') && unicode.IsLower(first) && !strings.HasSuffix(line, `",`)
}
