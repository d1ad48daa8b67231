package cow

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"

	"parallax/cow/internal/wire"
)

const netsFile = chronicle + "/counts"

// nets keeps the net summaries of closed snapshots, also from one opening of the store to
// the next: to work one out again takes a replay of all that came after it. The door guards it.
type nets struct {
	byID    map[uint64]keptNet // nil until the file has been read
	losses  uint64             // the ledger's, when they were last looked at
	changed bool               // since the file was read
}

type keptNet struct {
	id      uint64
	end     int64 // the time, which tells it from one of a journal that was lost
	differs bool  // from the recorded summary
	summary Summary
}

func (k keptNet) apply(snapshot *Snapshot) {
	if k.differs {
		snapshot.Summary = k.summary
	}
}

type netList []keptNet

// Fields implements wire.Value.
func (l *netList) Fields(c *wire.Codec) {
	wire.List(c, (*[]keptNet)(l), func(c *wire.Codec, k *keptNet) {
		wire.Uint(c, &k.id)
		wire.Int(c, &k.end)
		wire.Bool(c, &k.differs)
		if !k.differs {
			return
		}
		for _, count := range []*int{&k.summary.Created, &k.summary.Modified, &k.summary.Deleted, &k.summary.Renamed} {
			wire.Int(c, count)
		}
		wire.List(c, &k.summary.Places, wire.String)
		wire.Bool(c, &k.summary.More)
	})
}

// refreshNets reads the file once. After a loss, it drops the summaries that may rest on
// bytes that history no longer has: those that the records do not bear out.
func (s *Store) refreshNets() {
	n := &s.nets
	if n.byID == nil {
		n.byID = map[uint64]keptNet{}
		for _, k := range s.readNets() {
			n.byID[k.id] = k
		}
	}
	if losses := s.ledger.Losses(); losses != n.losses {
		n.losses = losses
		n.drop(func(k keptNet) bool { return k.differs })
	}
}

func (n *nets) drop(stale func(keptNet) bool) {
	had := len(n.byID)
	maps.DeleteFunc(n.byID, func(_ uint64, k keptNet) bool { return stale(k) })
	n.changed = n.changed || len(n.byID) < had
}

// readNets returns none unless the file is whole.
func (s *Store) readNets() (list netList) {
	data, _ := s.folder.Root.ReadFile(netsFile)
	if len(data) < crc32.Size {
		return nil
	}
	sum, body := binary.LittleEndian.Uint32(data), data[crc32.Size:]
	if sum != crc32.ChecksumIEEE(body) || wire.Decode(body, &list) != nil {
		return nil
	}
	return list
}

// saveNets leaves no file if it cannot leave a true one.
func (s *Store) saveNets() {
	s.refreshNets()
	first := s.FirstID()
	s.nets.drop(func(k keptNet) bool { return k.id < first })
	if !s.nets.changed {
		return
	}
	list := netList(slices.Collect(maps.Values(s.nets.byID)))
	body := wire.Append(nil, &list)
	data := append(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(body)), body...)
	if s.reserve.admit(true) != nil || s.folder.Root.WriteFile(netsFile, data, 0o600) != nil {
		_ = s.folder.Root.Remove(netsFile)
	}
}
