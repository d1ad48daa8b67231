package ledger

import (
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
			err = fmt.Errorf("index: %w", err)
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

func (x *index) list(from uint64, limit int) (found []Snapshot, err error) {
	err = x.view(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Reverse: true})
		defer it.Close()
		for it.Seek(snapshotKey(from)); it.Valid() && len(found) < limit; it.Next() {
			var s Snapshot
			if err := decode(it.Item(), &s); err != nil {
				return err
			}
			found = append(found, s)
		}
		return nil
	})
	return found, err
}

// put writes the cursor last, so that it never claims more than is there.
func (x *index) put(batch []Snapshot, cursor Cursor) (stored bool, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	var fs unix.Statfs_t
	if err := unix.Statfs(filepath.Dir(x.dir), &fs); err != nil {
		return false, err
	}
	if fs.Bavail*uint64(fs.Bsize) < minFreeBytes || (fs.Files > 0 && fs.Ffree < minFreeInodes) {
		return false, nil
	}
	err = x.with(false, func(db *badger.DB) error {
		writes := db.NewWriteBatch()
		defer writes.Cancel()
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
	return err == nil, err
}

func (x *index) drop() {
	x.empty = true
	_ = os.RemoveAll(x.dir) // if it stays, the next put reports why
}
