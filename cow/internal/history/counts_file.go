package history

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"

	"parallax/cow/internal/folder"
	"parallax/cow/internal/index"
	"parallax/cow/internal/wire"
)

type count struct {
	id      uint64
	end     int64 // the time, which tells it from one of a journal that was lost
	differs bool  // from the recorded summary
	summary index.Summary
}

func (k count) apply(snapshot *index.Snapshot) {
	if k.differs {
		snapshot.Summary = k.summary
	}
}

type countList []count

// Fields implements wire.Value.
func (l *countList) Fields(c *wire.Codec) {
	wire.List(c, (*[]count)(l), func(c *wire.Codec, k *count) {
		wire.Uint(c, &k.id)
		wire.Int(c, &k.end)
		wire.Bool(c, &k.differs)
		if k.differs {
			k.summary.Fields(c)
		}
	})
}

// refresh reads the file once. After a loss, it drops the summaries that may rest on
// bytes that history no longer has: those that the records do not bear out.
func (c *Counts) refresh() {
	if c.byID == nil {
		c.byID = map[uint64]count{}
		for _, k := range c.read() {
			c.byID[k.id] = k
		}
	}
	if losses := c.reader.Index.Losses(); losses != c.losses {
		c.losses = losses
		c.drop(func(k count) bool { return k.differs })
	}
}

func (c *Counts) drop(stale func(count) bool) {
	had := len(c.byID)
	maps.DeleteFunc(c.byID, func(_ uint64, k count) bool { return stale(k) })
	c.changed = c.changed || len(c.byID) < had
}

// read returns none unless the file is whole.
func (c *Counts) read() (list countList) {
	data, _ := c.reader.Folder.Root.ReadFile(folder.CountsFile)
	if len(data) < crc32.Size {
		return nil
	}
	sum, body := binary.LittleEndian.Uint32(data), data[crc32.Size:]
	if sum != crc32.ChecksumIEEE(body) || wire.Decode(body, &list) != nil {
		return nil
	}
	return list
}

// Save leaves no file if it cannot leave a true one.
func (c *Counts) Save() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refresh()
	first := c.reader.Index.FirstID()
	c.drop(func(k count) bool { return k.id < first })
	if !c.changed {
		return
	}
	list := countList(slices.Collect(maps.Values(c.byID)))
	body := wire.Append(nil, &list)
	data := append(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(body)), body...)
	if c.reader.Reserve.Admit(true) != nil || c.reader.Folder.Root.WriteFile(folder.CountsFile, data, 0o600) != nil {
		_ = c.reader.Folder.Root.Remove(folder.CountsFile)
	}
}
