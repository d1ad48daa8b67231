package engine

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"parallax/cow"
	"parallax/internal/atomicfile"
)

// saltName is a file of the state directory. Without it, a digest in the audit log confirms no guess.
const saltName = "digest.salt"

type salt struct {
	mu    sync.Mutex
	value []byte
}

// digest stands for contents in the audit log.
func (e *engine) digest(contents string) (string, error) {
	key, err := e.currentSalt()
	if err != nil {
		return "", fmt.Errorf("keep the salt of digests: %w", err)
	}
	mac := hmac.New(sha256.New, key)
	_, _ = io.WriteString(mac, contents)
	return hex.EncodeToString(mac.Sum(nil)), nil
}

func (e *engine) currentSalt() ([]byte, error) {
	e.salt.mu.Lock()
	defer e.salt.mu.Unlock()
	if e.salt.value != nil {
		return e.salt.value, nil
	}
	value, err := e.state().ReadFile(saltName)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(value) == 0 {
		value = []byte(rand.Text())
		err = atomicfile.Write(e.state(), saltName, value)
	}
	if err == nil {
		e.salt.value = value
	}
	return value, err
}

// erasing comes before anything leaves history. What is forgotten takes the salt with it.
func (e *engine) erasing(x cow.Erasure) error {
	if x.To == 0 && x.Evicted == 0 && x.Dropped == 0 {
		e.salt.mu.Lock()
		err := e.state().Remove(saltName)
		e.salt.value = nil
		e.salt.mu.Unlock()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return e.recordErasure(x)
}
