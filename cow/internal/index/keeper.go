package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"parallax/cow/internal/wire"
)

// A keeper is this program under another name. It answers one question about the
// index, whose parent is its descriptor 3.
const (
	keeperName = "parallax-index"
	keeperDir  = "/proc/self/fd/3/" + indexDir
)

// Any program that has a store can so be its keeper, a test binary too.
func init() {
	if len(os.Args) != 1 || os.Args[0] != keeperName {
		return
	}
	if err := keep(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

type question struct {
	Write, Anew   bool
	From, FirstID uint64
	Limit         int
	Batch         []Snapshot
	Cursor        Cursor
}

type answer struct {
	Found  []Snapshot
	Cursor Cursor
}

func snapshots(c *wire.Codec, list *[]Snapshot) {
	wire.List(c, list, func(c *wire.Codec, s *Snapshot) { s.Fields(c) })
}

func (q *question) Fields(c *wire.Codec) {
	wire.Bool(c, &q.Write)
	wire.Bool(c, &q.Anew)
	wire.Uint(c, &q.From)
	wire.Uint(c, &q.FirstID)
	wire.Int(c, &q.Limit)
	snapshots(c, &q.Batch)
	q.Cursor.Fields(c)
}

func (a *answer) Fields(c *wire.Codec) {
	snapshots(c, &a.Found)
	a.Cursor.Fields(c)
}

// The cursor's key carries the index's version, and sorts after every snapshot.
var cursorKey = []byte("v2")

func snapshotKey(id uint64) []byte { return binary.BigEndian.AppendUint64([]byte{'s'}, id) }

func keep(in io.Reader, out io.Writer) error {
	var q question
	data, err := io.ReadAll(in)
	if err == nil {
		err = wire.Decode(data, &q)
	}
	if err == nil && q.Anew {
		err = os.RemoveAll(keeperDir)
	}
	if err != nil {
		return err
	}
	db, err := badger.Open(badger.DefaultOptions(keeperDir).
		WithReadOnly(!q.Write).WithLogger(nil).WithMetricsEnabled(false).
		WithMemTableSize(8 << 20).WithNumMemtables(2).WithNumCompactors(2).WithCompactL0OnClose(true).
		WithValueThreshold(64 << 10).WithValueLogFileSize(16 << 20).WithVerifyValueChecksum(true).
		WithCompression(options.None).WithBlockCacheSize(0).WithChecksumVerificationMode(options.OnBlockRead))
	if err != nil {
		return err
	}
	var a answer
	if q.Write {
		err = q.write(db)
	} else {
		err = db.View(func(txn *badger.Txn) error { return q.read(txn, &a) })
	}
	err = errors.Join(err, db.Close())
	if err == nil {
		_, err = out.Write(wire.Append(nil, &a))
	}
	return err
}

func decode(item *badger.Item, v wire.Value) error {
	return item.Value(func(value []byte) error { return wire.Decode(value, v) })
}

func (q *question) read(txn *badger.Txn, a *answer) error {
	it := txn.NewIterator(badger.IteratorOptions{Reverse: true})
	defer it.Close()
	for it.Seek(snapshotKey(q.From)); it.Valid() && len(a.Found) < q.Limit; it.Next() {
		var s Snapshot
		if err := decode(it.Item(), &s); err != nil {
			return err
		} else if s.ID < q.FirstID {
			break
		}
		a.Found = append(a.Found, s)
	}
	item, err := txn.Get(cursorKey)
	if err != nil {
		return err
	}
	return decode(item, &a.Cursor)
}

// write sets the cursor last, so that it never claims more than is there. For the
// same reason, it adds nothing to an index that has lost its cursor.
func (q *question) write(db *badger.DB) error {
	writes := db.NewWriteBatch()
	defer writes.Cancel()
	err := db.View(func(txn *badger.Txn) (err error) {
		if !q.Anew {
			_, err = txn.Get(cursorKey)
		}
		it := txn.NewIterator(badger.IteratorOptions{})
		defer it.Close()
		for it.Rewind(); err == nil && it.Valid() && bytes.Compare(it.Item().Key(), snapshotKey(q.FirstID)) < 0; it.Next() {
			err = writes.Delete(it.Item().KeyCopy(nil))
		}
		return err
	})
	if err != nil {
		return err
	}
	for i := range q.Batch {
		if err := writes.Set(snapshotKey(q.Batch[i].ID), wire.Append(nil, &q.Batch[i])); err != nil {
			return err
		}
	}
	if err := writes.Flush(); err != nil {
		return err
	}
	return db.Update(func(txn *badger.Txn) error { return txn.Set(cursorKey, wire.Append(nil, &q.Cursor)) })
}
