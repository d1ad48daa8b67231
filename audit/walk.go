package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
)

const maxBreaks = 100

// walk checks lines in order. After a break it takes up the chain again at the
// next intact entry, so that one edit is reported once.
type walk struct {
	signed link   // the entry that the log must hold
	origin string // the store's id

	last       link   // the latest intact entry
	highest    link   // where the chain goes on after lines that were out of order
	damagedRun uint64 // lines since last that may once have been entries
	inCRLF     bool

	reached     bool // signed has been seen; only after it can a line be torn
	rewrittenAt int  // a line with signed's number and another hash

	line, entries int
	breaks        []Break
	unlisted      int
	lossAccepted  bool  // the log replaces a removed one, and its store has been adopted since
	torn          int64 // bytes from the start of the torn line to the end
}

func newWalk(origin string, from, signed link) *walk {
	return &walk{origin: origin, signed: signed, last: from, highest: from, reached: from == signed}
}

func (w *walk) run(s *scanner) error {
	var f frame
	for s.next() {
		w.line++
		text, crlf := trimCR(s.span.text)
		parsed := !s.span.long && !s.span.unfinished && f.parse(text)
		if parsed {
			if crlf && !w.inCRLF {
				w.report("line endings were converted to CRLF, from this line on")
			}
			w.inCRLF = crlf
		}
		if parsed && f.intact() {
			w.entry(&f)
			continue
		}
		// A power cut can lose a block that was not yet synced and keep a later
		// one, so NULs make all that follows part of the torn write.
		if w.reached && (s.span.unfinished || bytes.IndexByte(text, 0) >= 0) {
			w.torn = s.limit - s.span.start
			return nil
		}
		// Among signed version-1 entries, another version is just an edit.
		if err := checkVersion(text); err != nil && w.reached && len(w.breaks) == 0 {
			return err
		}
		w.damaged(s.span, parsed)
	}
	return s.err
}

func (w *walk) damaged(line span, parsed bool) {
	switch {
	case line.unfinished:
		w.report("the line is cut short, within the entries that were signed")
		return
	case line.long:
		w.report("not an entry: the line exceeds %d bytes", maxLine)
	case parsed:
		w.entries++
		w.report("the entry was edited: it does not match its hash")
	case len(bytes.TrimSpace(line.text)) == 0:
		w.report("blank line")
	default:
		w.report("not an entry: the line was inserted or damaged")
	}
	w.damagedRun++
}

func (w *walk) entry(f *frame) {
	w.entries++
	next := w.last.seq + 1
	switch {
	case f.follows(w.last), f.follows(w.highest):
	case f.seq > next && f.seq <= next+w.damagedRun:
		// Its predecessor is a damaged line, which has been reported.
	case f.link == w.last:
		w.report("entry %d is duplicated", f.seq)
	case f.seq == w.last.seq:
		w.report("a second entry %d: one of the two was inserted", f.seq)
	case f.seq < next:
		w.report("entry %d is out of order after entry %d: moved, repeated or inserted", f.seq, w.last.seq)
	case f.seq == next:
		w.report("entry %d does not follow from the one before it: one of the two was replaced", f.seq)
	case f.seq == next+1:
		w.report("entry %d is missing here: removed or moved", next)
	default:
		w.report("entries %d to %d are missing here: removed or moved", next, f.seq-1)
	}
	if string(f.typ) == typeMismatch {
		w.mismatch(f)
	}

	w.last, w.damagedRun = f.link, 0
	if f.seq >= w.highest.seq {
		w.highest = f.link
	}
	if f.link == w.signed {
		w.reached = true
	} else if f.seq == w.signed.seq {
		w.rewrittenAt = w.line
	}
}

// mismatch reports an audit.mismatch entry. Adoption accepts one kind, the loss of a
// whole log: that hides no more than adopting before the new log began would have.
func (w *walk) mismatch(f *frame) {
	const altered = "the log was found altered when this entry was written: "
	var e struct{ Data mismatch }
	if err := json.Unmarshal(append(bytes.Clone(f.hashed), '}'), &e); err != nil {
		w.report(altered + "its reason is unreadable")
		return
	}
	var v int
	var origin string
	_, err := fmt.Sscanf(e.Data.Checkpoint, checkpointHeader+"origin %q\n", &v, &origin)
	if w.line == 1 && e.Data.Reason == reasonRemoved && err == nil && origin != w.origin {
		w.lossAccepted = true
		return
	}
	w.report(altered+"%.200q", e.Data.Reason) // quoted and bounded, as whoever edits the log chooses it
}

func (w *walk) report(format string, args ...any) {
	if len(w.breaks) >= maxBreaks {
		w.unlisted++
		return
	}
	w.breaks = append(w.breaks, Break{w.line, fmt.Sprintf(format, args...)})
}

// shortfall says, after the last line, how the log fails to hold the signed
// entry. It is silent where a break already listed is the cause.
func (w *walk) shortfall() (Break, bool) {
	switch held := w.last.seq + w.damagedRun; {
	case w.reached:
		return Break{}, false
	case w.rewrittenAt > 0:
		return Break{w.rewrittenAt, fmt.Sprintf("entry %d is not the one that was signed: the chain was rewritten at or before this line", w.signed.seq)}, true
	case w.line == 0:
		return Break{1, fmt.Sprintf("the log was emptied: entries up to %d were signed", w.signed.seq)}, true
	case held < w.signed.seq:
		return Break{w.line + 1, fmt.Sprintf("the log was cut: it ends at entry %d, but entries up to %d were signed", held, w.signed.seq)}, true
	}
	return Break{}, false
}
