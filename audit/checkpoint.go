package audit

import (
	"fmt"
	"io"

	"golang.org/x/mod/sumdb/note"
)

const (
	checkpointFile   = "audit.checkpoint"
	checkpointHeader = "parallax audit checkpoint v%d\n"
	checkpointLayout = checkpointHeader + "origin %q\nseq %d\nsize %d\nhash %s\n"
)

// writeCheckpoint signs head, which the caller has already made durable.
func writeCheckpoint(p Place, k *key, head position) error {
	text := fmt.Sprintf(checkpointLayout, version, p.Origin, head.seq, head.size, head.hash[:])
	signed, err := note.Sign(&note.Note{Text: text}, k.signer)
	if err != nil {
		return err
	}
	if err := writeState(p.State, checkpointFile, signed); err != nil {
		return err
	}
	return k.install(p.State)
}

// evidence is what Place.State says about the log. With neither a checkpoint
// nor a fault, the store is new or has just been adopted.
type evidence struct {
	key        *key      // nil if missing or damaged
	raw        []byte    // the checkpoint file as found
	checkpoint *position // nil unless it can be trusted
	fault      string    // why it cannot
}

func loadEvidence(p Place) (evidence, error) {
	// The checkpoint is read before the key, which a writer creates first.
	raw, err := readState(p.State, checkpointFile)
	if err != nil {
		return evidence{}, err
	}
	keyText, waiting, err := readKey(p.State)
	if err != nil {
		return evidence{}, err
	}
	if raw == nil {
		if keyText == nil || waiting {
			return evidence{}, nil
		}
		// A writer may have made both since the first read.
		if raw, err = readState(p.State, checkpointFile); err != nil {
			return evidence{}, err
		}
	}

	ev := evidence{raw: raw}
	if k, err := parseKey(string(keyText)); err == nil {
		ev.key, k.waiting = k, waiting
	}
	switch {
	case raw == nil:
		ev.fault = "the checkpoint is missing although its key exists"
	case keyText == nil:
		ev.fault = "the key that signed the checkpoint is missing"
	case ev.key == nil:
		ev.fault = "the key that signed the checkpoint is damaged"
	default:
		err = ev.openCheckpoint(p.Origin)
	}
	return ev, err
}

// openCheckpoint sets ev.checkpoint or ev.fault, unless the format is newer.
func (ev *evidence) openCheckpoint(wantOrigin string) error {
	var (
		v            int
		origin, hash string
		head         position
	)
	n, badSignature := note.Open(ev.raw, note.VerifierList(ev.key.verifier))
	fields := 0
	if badSignature == nil {
		// The count says all that the error would, and a newer version still fills v.
		fields, _ = fmt.Sscanf(n.Text, checkpointLayout, &v, &origin, &head.seq, &head.size, &hash)
	}
	switch {
	case badSignature != nil:
		ev.fault = fmt.Sprintf("the checkpoint is forged or damaged: %v", badSignature)
	case v > version:
		return fmt.Errorf("%s has format version %d: %w", checkpointFile, v, errNewer)
	case fields != 5 || len(hash) != hashLen:
		ev.fault = "the checkpoint is signed but malformed"
	case origin != wantOrigin:
		ev.fault = fmt.Sprintf("the checkpoint belongs to another store, %q", origin)
	default:
		copy(head.hash[:], hash)
		ev.checkpoint = &head
	}
	return nil
}

// base returns the entry that the log must reach: the signed one or, for want
// of one, its present head.
func (ev *evidence) base(log io.ReaderAt, size int64) (position, error) {
	if ev.checkpoint != nil {
		return *ev.checkpoint, nil
	}
	return findHead(log, size)
}
