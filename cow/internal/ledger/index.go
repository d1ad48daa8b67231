package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"golang.org/x/sys/unix"

	"parallax/cow/internal/wire"
)

// Badger writes through sparse mappings, and dies of SIGBUS on a full disk. With
// less room than this, snapshots simply stay in memory.
const (
	minFreeBytes  = 256 << 20
	minFreeInodes = 64
)

// ErrIndex reports that the index cannot be used.
var ErrIndex = errors.New("the index of snapshots is damaged")

// The cursor's key carries the index's version, and sorts after every snapshot.
var cursorKey = []byte("v1")

func snapshotKey(id uint64) []byte { return binary.BigEndian.AppendUint64([]byte{'s'}, id) }

// index opens badger for each use, since an open one costs memory and wakes up
// all the time, and uses are rare.
type index struct {
	dir string

	mu    sync.Mutex
	empty bool
}

func (x *index) with(readOnly bool, use func(*badger.DB) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // how badger meets some kinds of damage
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fmt.Errorf("%w: %w", ErrIndex, err)
		}
	}()
	db, err := badger.Open(badger.DefaultOptions(x.dir).
		WithReadOnly(readOnly).WithLogger(nil).WithMetricsEnabled(false).
		WithMemTableSize(8 << 20).WithNumMemtables(2).WithNumCompactors(2).WithCompactL0OnClose(true).
		WithValueThreshold(64 << 10).WithValueLogFileSize(16 << 20).
		WithCompression(options.None).WithBlockCacheSize(0).WithChecksumVerificationMode(options.OnBlockRead))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	return use(db)
}

func (x *index) view(read func(*badger.Txn) error) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.empty {
		return nil
	}
	return x.with(true, func(db *badger.DB) error { return db.View(read) })
}

func decode(item *badger.Item, v wire.Value) error {
	return item.Value(func(value []byte) error { return wire.Decode(value, v) })
}

func (x *index) cursor() (cursor Cursor, err error) {
	err = x.view(func(txn *badger.Txn) error {
		item, err := txn.Get(cursorKey)
		if err != nil {
			return err
		}
		return decode(item, &cursor)
	})
	return cursor, err
}

func (x *index) list(from, firstID uint64, limit int) (found []Snapshot, err error) {
	err = x.view(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Reverse: true})
		defer it.Close()
		for it.Seek(snapshotKey(from)); it.Valid() && len(found) < limit; it.Next() {
			var s Snapshot
			if err := decode(it.Item(), &s); err != nil {
				return err
			} else if s.ID < firstID {
				break
			}
			found = append(found, s)
		}
		return nil
	})
	return found, err
}

func (x *index) hasRoom() bool {
	var fs unix.Statfs_t
	return unix.Statfs(filepath.Dir(x.dir), &fs) == nil &&
		fs.Bavail*uint64(fs.Bsize) >= minFreeBytes && (fs.Files == 0 || fs.Ffree >= minFreeInodes)
}

// put adds snapshots, and deletes those before firstID.
func (x *index) put(batch []Snapshot, firstID uint64, cursor Cursor) (stored bool, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.hasRoom() {
		return false, nil
	}
	err = x.write(batch, firstID, cursor)
	return err == nil, err
}

// replace makes the index anew.
func (x *index) replace(all []Snapshot, cursor Cursor) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.hasRoom() {
		return nil
	}
	x.drop()
	return x.write(all, 0, cursor)
}

// write sets the cursor last, so that it never claims more than is there.
func (x *index) write(batch []Snapshot, firstID uint64, cursor Cursor) error {
	err := x.with(false, func(db *badger.DB) error {
		writes := db.NewWriteBatch()
		defer writes.Cancel()
		err := db.View(func(txn *badger.Txn) (err error) {
			it := txn.NewIterator(badger.IteratorOptions{})
			defer it.Close()
			for it.Rewind(); err == nil && it.Valid() && bytes.Compare(it.Item().Key(), snapshotKey(firstID)) < 0; it.Next() {
				err = writes.Delete(it.Item().KeyCopy(nil))
			}
			return err
		})
		if err != nil {
			return err
		}
		for i := range batch {
			if err := writes.Set(snapshotKey(batch[i].ID), wire.Append(nil, &batch[i])); err != nil {
				return err
			}
		}
		if err := writes.Flush(); err != nil {
			return err
		}
		return db.Update(func(txn *badger.Txn) error { return txn.Set(cursorKey, wire.Append(nil, &cursor)) })
	})
	x.empty = x.empty && err != nil
	return err
}

func (x *index) drop() {
	x.empty = true
	_ = os.RemoveAll(x.dir) // if it stays, the next put reports why
}
