package audit

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"os"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"parallax/internal/atomicfile"
)

// A key without a checkpoint is a break, and so is a checkpoint without a key.
// So a new key waits under another name until its first checkpoint is written.
const (
	keyFile    = "audit.key"
	newKeyFile = "audit.key.new"
	keyName    = "parallax-audit"
)

type key struct {
	text     string
	signer   note.Signer
	verifier note.Verifier
	waiting  bool // still lies in newKeyFile
}

func createKey(state *os.Root) (*key, error) {
	text, _, err := note.GenerateKey(rand.Reader, keyName)
	if err != nil {
		return nil, err
	}
	k, err := parseKey(text)
	if err != nil {
		return nil, err
	}
	return k, k.save(state)
}

// save leaves the key waiting for a checkpoint.
func (k *key) save(state *os.Root) error {
	k.waiting = true
	return writeState(state, newKeyFile, []byte(k.text+"\n"))
}

// install gives a waiting key its final name.
func (k *key) install(state *os.Root) error {
	if !k.waiting {
		return nil
	}
	k.waiting = false
	if err := state.Rename(newKeyFile, keyFile); err != nil {
		return err
	}
	return atomicfile.SyncDir(state)
}

// readKey returns the text of the key, or nil if there is none.
func readKey(state *os.Root) (text []byte, waiting bool, err error) {
	// In this order, a writer's rename cannot slip between the two reads.
	early, err := readState(state, newKeyFile)
	if err != nil {
		return nil, false, err
	}
	text, err = readState(state, keyFile)
	if text != nil || err != nil {
		return text, false, err
	}
	return early, early != nil, nil
}

func parseKey(text string) (*key, error) {
	text = strings.TrimSpace(text)
	signer, err := note.NewSigner(text)
	if err != nil {
		return nil, err
	}
	// The note package cannot derive a verifier from a signer. NewSigner has
	// checked the form: PRIVATE+KEY+name+hash+base64(algorithm, 32-byte seed).
	raw, err := base64.StdEncoding.DecodeString(strings.SplitN(text, "+", 5)[4])
	if err != nil {
		return nil, err
	}
	public := ed25519.NewKeyFromSeed(raw[1:]).Public().(ed25519.PublicKey)
	publicText, err := note.NewEd25519VerifierKey(signer.Name(), public)
	if err != nil {
		return nil, err
	}
	verifier, err := note.NewVerifier(publicText)
	if err != nil {
		return nil, err
	}
	return &key{text: text, signer: signer, verifier: verifier}, nil
}
