package index

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"github.com/dgraph-io/ristretto/v2/z"
	"golang.org/x/sys/unix"
)

// A keeper is this program under another name. It makes one update to the index, or answers
// questions until its input ends. The parent of the index is its descriptor 3.
const (
	readerName = "parallax-index"
	writerName = "parallax-index-writer"
	keeperDir  = "/proc/self/fd/3/" + indexDir
)

// Any program that has a store can so be its keeper, a test binary too.
func init() {
	if len(os.Args) != 1 || os.Args[0] != readerName && os.Args[0] != writerName {
		return
	}
	keep := answerQuestions
	if os.Args[0] == writerName {
		keep = makeUpdate
	}
	if err := keep(); err != nil {
		fatalLogger{}.Errorf("%v", err)
	}
	os.Exit(0)
}

// A fatalLogger ends the keeper at the errors that badger would only log, such as a value that it cannot read.
type fatalLogger struct{}

func (fatalLogger) Errorf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
	os.Exit(1)
}
func (fatalLogger) Warningf(string, ...any) {}
func (fatalLogger) Infof(string, ...any)    {}
func (fatalLogger) Debugf(string, ...any)   {}

// A keeper has the open database.
type keeper struct {
	*badger.DB
	unverified []badger.TableInfo       // in this reading
	sound      map[uint64]unix.Timespec // the ctime that each table had when it was verified
}

func openKeeper(readOnly bool) (*keeper, error) {
	db, err := badger.Open(badger.DefaultOptions(keeperDir).
		WithReadOnly(readOnly).WithLogger(fatalLogger{}).WithMetricsEnabled(false).WithDetectConflicts(false).
		WithMemTableSize(16 << 20).WithNumMemtables(2).WithNumCompactors(0).
		WithNumLevelZeroTables(1).WithNumLevelZeroTablesStall(1 << 20).
		WithValueThreshold(64 << 10).WithValueLogFileSize(16 << 20).WithVerifyValueChecksum(true).
		WithCompression(options.None).WithBlockCacheSize(0).WithBloomFalsePositive(0).WithBaseTableSize(1 << 20))
	if err != nil {
		return nil, err
	}
	return &keeper{db, db.Tables(), map[uint64]unix.Timespec{}}, nil
}

// verify checks the tables that may have keys in a span. Badger takes a damaged block for
// the end of its table, both when it reads and when it merges, and says nothing.
func (k *keeper) verify(s span) error {
	var rest []badger.TableInfo
	for _, info := range k.unverified {
		if string(y.ParseKey(info.Left)) >= s.To || string(y.ParseKey(info.Right)) < s.From {
			rest = append(rest, info)
		} else if err := k.verifyTable(info.ID); err != nil {
			return err
		}
	}
	k.unverified = rest
	return nil
}

func (k *keeper) verifyTable(id uint64) error {
	name := table.NewFilename(id, keeperDir)
	var st unix.Stat_t
	if err := unix.Stat(name, &st); err != nil {
		return err
	}
	if ctime, verified := k.sound[id]; verified && ctime == st.Ctim {
		return nil
	}
	file, err := z.OpenMmapFile(name, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	t, err := table.OpenTable(file, table.Options{ReadOnly: true, ChkMode: options.OnTableRead})
	if err != nil {
		return err
	}
	k.sound[id] = st.Ctim
	return t.Close(-1)
}

// each visits the items in some spans.
func (k *keeper) each(spans []span, visit func(*badger.Item) error) error {
	return k.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{})
		defer it.Close()
		for _, s := range spans {
			if err := k.verify(s); err != nil {
				return err
			}
			end := []byte(s.To)
			for it.Seek([]byte(s.From)); it.Valid() && bytes.Compare(it.Item().Key(), end) < 0; it.Next() {
				if err := visit(it.Item()); err != nil {
					return err
				}
				if s.First {
					break
				}
			}
		}
		return nil
	})
}

func (k *keeper) read(spans []span) (found pairs, err error) {
	err = k.each(spans, func(item *badger.Item) error {
		return item.Value(func(value []byte) error {
			found = append(found, pair{string(item.Key()), string(value)})
			return nil
		})
	})
	return found, err
}

// answerQuestions has written nothing, and so need not close the database.
func answerQuestions() error {
	k, err := openKeeper(true)
	if err != nil {
		return err
	}
	for q := question(nil); receive(os.Stdin, &q) == nil; q = nil {
		if slices.Contains(q, cursorSpan) { // with which each reading begins
			k.unverified = k.Tables()
		}
		found, err := k.read(q)
		if err != nil {
			return err
		}
		if err := send(os.Stdout, &found); err != nil {
			return err
		}
	}
	return nil
}

func makeUpdate() error {
	var u update
	err := receive(os.Stdin, &u)
	if err == nil && u.Anew {
		err = os.RemoveAll(keeperDir)
	}
	if err != nil {
		return err
	}
	if err := withWriter(func(k *keeper) error { return k.apply(&u) }); err != nil || !u.Merge {
		return err
	}
	return withWriter((*keeper).merge) // only a closing puts the update in a table
}

func withWriter(write func(*keeper) error) error {
	k, err := openKeeper(false)
	if err != nil {
		return err
	}
	return errors.Join(write(k), k.Close())
}

// apply sets the cursor last, so that it never claims more than is there. For the same
// reason, it adds nothing to an index that has lost its last update.
func (k *keeper) apply(u *update) error {
	cursors, err := k.read([]span{cursorSpan})
	if err != nil {
		return err
	}
	if !u.Anew && !cursors.are(&u.Before) {
		return errStale
	}
	if err := k.write(u); err != nil {
		return err
	}
	return k.Update(func(txn *badger.Txn) error { return txn.Set([]byte(cursorKey), []byte(encode(&u.After))) })
}

// merge stands in for badger's compactors, for which a keeper does not live long enough.
func (k *keeper) merge() error {
	if err := k.verify(span{To: "\xff"}); err != nil {
		return err
	}
	return k.Flatten(1)
}

func (k *keeper) write(u *update) error {
	writes := k.NewWriteBatch()
	defer writes.Cancel()
	pruned := []span{{From: snapshotKey(0), To: snapshotKey(u.FirstID)}}
	if u.After.Swept > u.Before.Swept {
		pruned = append(pruned, listSpan)
	}
	err := k.each(pruned, func(item *badger.Item) error {
		if key := item.Key(); key[0] == listPrefix[0] && lastPosition(key) >= u.After.Swept {
			return nil
		}
		return writes.Delete(item.KeyCopy(nil))
	})
	for i := 0; i < len(u.Put) && err == nil; i++ {
		err = writes.Set([]byte(u.Put[i].Key), []byte(u.Put[i].Value))
	}
	if err != nil {
		return err
	}
	return writes.Flush()
}
