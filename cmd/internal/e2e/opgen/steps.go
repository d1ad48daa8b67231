package opgen

import (
	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/worker"
)

var steps = []struct {
	weight int
	draw   func(*Generator) []worker.Op
}{
	{9, single((*Generator).create)},
	{3, single((*Generator).rewrite)},
	{9, single((*Generator).write)},
	{4, single((*Generator).appendTo)},
	{6, single((*Generator).truncate)},
	{6, single((*Generator).fallocate)},
	{4, single((*Generator).copyRange)},
	{4, single((*Generator).store)},
	{5, single((*Generator).mkdir)},
	{2, single((*Generator).mknod)},
	{3, single((*Generator).symlink)},
	{5, single((*Generator).link)},
	{8, single((*Generator).unlink)},
	{2, single((*Generator).rmdir)},
	{12, single((*Generator).rename)},
	{6, single((*Generator).chmod)},
	{3, single((*Generator).chown)},
	{3, single((*Generator).utimens)},
	{4, (*Generator).xattr},
	{3, single((*Generator).inspect)},
	{1, single((*Generator).umask)},
	{3, (*Generator).tmpfile},
	{5, (*Generator).outliveName},
	{2, (*Generator).replaceEmptyDir},
	{2, (*Generator).letGo},
}

func single(draw func(*Generator) worker.Op) func(*Generator) []worker.Op {
	return func(g *Generator) []worker.Op { return []worker.Op{draw(g)} }
}

func (g *Generator) create() worker.Op {
	op := worker.Op{
		Kind:  worker.Open,
		Path:  touch(&g.files, g.place()),
		Flags: unix.O_CREAT | oneOf(g, 0, unix.O_EXCL, unix.O_TRUNC, unix.O_APPEND),
		Mode:  oneOf(g, 0o666, oneOf(g, fileModes...)),
	}
	if g.percent(85) {
		op.Data = g.data()
	}
	if g.percent(25) {
		return g.hold(op)
	}
	op.Flags |= unix.O_WRONLY
	return op
}

func (g *Generator) rewrite() worker.Op {
	return worker.Op{Kind: worker.Open, Path: g.file(), Flags: unix.O_WRONLY | unix.O_TRUNC, Data: g.data()}
}

func (g *Generator) write() worker.Op {
	return g.aim(worker.Op{Kind: worker.Write, Off: g.offset(), Data: g.data()})
}

func (g *Generator) appendTo() worker.Op {
	return g.aim(worker.Op{Kind: worker.Append, Data: g.data()})
}

func (g *Generator) truncate() worker.Op {
	return g.aim(worker.Op{Kind: worker.Truncate, Len: g.offset()})
}

func (g *Generator) fallocate() worker.Op {
	const keep, punch, zero = unix.FALLOC_FL_KEEP_SIZE, unix.FALLOC_FL_PUNCH_HOLE, unix.FALLOC_FL_ZERO_RANGE
	flags := oneOf(g, 0, keep, punch|keep, punch|keep, zero, zero|keep)
	return g.aim(worker.Op{Kind: worker.Fallocate, Flags: flags, Off: g.offset(), Len: g.length()})
}

func (g *Generator) copyRange() worker.Op {
	return g.aim(worker.Op{Kind: worker.Copy, Off: oneOf(g, 0, g.offset()), Len: g.length(), To: g.file(), ToOff: g.offset()})
}

func (g *Generator) store() worker.Op {
	return g.aim(worker.Op{Kind: worker.Store, Off: g.offset(), Data: g.data(), Flags: oneOf(g, 0, unix.MS_SYNC)})
}

func (g *Generator) mkdir() worker.Op {
	return worker.Op{Kind: worker.Mkdir, Path: touch(&g.dirs, g.place()), Mode: oneOf(g, 0o777, oneOf(g, dirModes...))}
}

func (g *Generator) mknod() worker.Op {
	kind := oneOf[uint32](g, unix.S_IFIFO, unix.S_IFSOCK, unix.S_IFREG)
	return worker.Op{Kind: worker.Mknod, Path: touch(&g.others, g.place()), Mode: kind | 0o666}
}

func (g *Generator) symlink() worker.Op {
	target := oneOf(g, oneOf(g, names...), g.anything())
	return worker.Op{Kind: worker.Symlink, Path: touch(&g.others, g.place()), To: target}
}

func (g *Generator) link() worker.Op {
	if g.percent(15) {
		return worker.Op{Kind: worker.Link, Path: g.pick(&g.others), To: touch(&g.others, g.place())}
	}
	op := g.aim(worker.Op{Kind: worker.Link})
	op.To = touch(&g.files, g.place())
	return op
}

func (g *Generator) unlink() worker.Op {
	return worker.Op{Kind: worker.Unlink, Path: g.forget(g.pick(oneOf(g, &g.files, &g.files, &g.files, &g.others)))}
}

func (g *Generator) rmdir() worker.Op {
	return worker.Op{Kind: worker.Rmdir, Path: g.pick(&g.dirs)}
}

func (g *Generator) rename() worker.Op {
	list := oneOf(g, &g.files, &g.files, &g.files, &g.dirs, &g.dirs, &g.others)
	op := worker.Op{Kind: worker.Rename, Path: g.pick(list)}
	switch g.rng.IntN(5) {
	case 0:
		op.To, op.Flags = g.anything(), unix.RENAME_EXCHANGE
		return op
	case 1:
		op.To, op.Flags = oneOf(g, g.place(), g.anything()), unix.RENAME_NOREPLACE
	case 2:
		op.To = g.pick(list)
	default:
		op.To = g.place()
	}
	g.forget(op.Path)
	touch(list, op.To)
	return op
}

func (g *Generator) chmod() worker.Op {
	switch {
	case g.percent(5):
		return worker.Op{Kind: worker.Chmod, Path: ".", Mode: oneOf[uint32](g, 0o755, 0o775, 0o700)}
	case g.percent(35):
		return worker.Op{Kind: worker.Chmod, Path: g.pick(&g.dirs), Mode: oneOf(g, dirModes...)}
	default:
		return g.aim(worker.Op{Kind: worker.Chmod, Mode: oneOf(g, fileModes...)})
	}
}

func (g *Generator) chown() worker.Op {
	op := worker.Op{Kind: worker.Chown}
	op.UID, op.GID = g.owner()
	if g.percent(40) {
		return g.aim(op)
	}
	op.Path = g.anything()
	return op
}

func (g *Generator) utimens() worker.Op {
	const year = 365 * 24 * 3600e9
	return worker.Op{Kind: worker.Utimens, Path: g.anything(), Time: g.rng.Int64N(65*year) - 5*year}
}

// xattr often sets one name twice, or sets and removes it, because a name
// drawn afresh would seldom exist.
func (g *Generator) xattr() []worker.Op {
	op := worker.Op{Name: oneOf(g, xattrNames...)}
	if g.percent(30) {
		op.Path = oneOf(g, g.parent(), g.anything())
	} else {
		op = g.aim(op)
	}
	ops := make([]worker.Op, 1+g.rng.IntN(2))
	for i := range ops {
		ops[i] = op
		if g.percent(30) {
			ops[i].Kind = worker.RemoveXattr
			continue
		}
		ops[i].Kind, ops[i].Data = worker.SetXattr, Bytes(g.rng, oneOf(g, 0, 3, 8, 120))
		ops[i].Flags = oneOf(g, 0, 0, 0, unix.XATTR_CREATE, unix.XATTR_REPLACE)
	}
	return ops
}

func (g *Generator) inspect() worker.Op {
	return g.aim(worker.Op{Kind: oneOf(g, worker.Read, worker.Read, worker.Stat, worker.Stat, worker.Sync)})
}

func (g *Generator) umask() worker.Op {
	return worker.Op{Kind: worker.Umask, Mode: oneOf[uint32](g, 0, 0o002, 0o022, 0o077)}
}

// tmpfile sometimes leaves the file without a name, for a later link to find.
func (g *Generator) tmpfile() []worker.Op {
	open := g.hold(worker.Op{Path: g.parent(), Flags: unix.O_TMPFILE, Mode: oneOf(g, fileModes...), Data: g.data()})
	if g.percent(30) {
		return []worker.Op{open}
	}
	return []worker.Op{open, {Kind: worker.Link, Slot: open.Slot, To: touch(&g.files, g.place())}}
}

// outliveName goes on using a descriptor after its path could no longer open it.
func (g *Generator) outliveName() []worker.Op {
	open := g.hold(worker.Op{Path: g.file(), Flags: oneOf(g, 0, 0, unix.O_APPEND)})
	cut := worker.Op{Path: open.Path}
	switch g.rng.IntN(4) {
	case 0:
		cut.Kind, cut.Path = worker.Unlink, g.forget(open.Path)
	case 1:
		cut.Kind, cut.Path, cut.To = worker.Rename, g.forget(open.Path), touch(&g.files, g.place())
	case 2:
		cut.Kind, cut.Path, cut.To = worker.Rename, g.forget(g.file()), open.Path
	default:
		cut.Kind, cut.Mode = worker.Chmod, oneOf[uint32](g, 0o444, 0o200, 0)
	}
	use := oneOf(g,
		worker.Op{Kind: worker.Write, Off: g.offset(), Data: g.data()},
		worker.Op{Kind: worker.Truncate, Len: g.offset()},
		worker.Op{Kind: worker.Chmod, Mode: oneOf(g, fileModes...)},
	)
	use.Slot = open.Slot
	return []worker.Op{open, cut, use, {Kind: worker.Stat, Slot: open.Slot}}
}

func (g *Generator) replaceEmptyDir() []worker.Op {
	from, mkdir := g.pick(&g.dirs), g.mkdir()
	if g.percent(30) {
		return []worker.Op{mkdir, {Kind: worker.Rmdir, Path: g.forget(mkdir.Path)}}
	}
	return []worker.Op{mkdir, {Kind: worker.Rename, Path: g.forget(from), To: mkdir.Path}}
}

// letGo reads before it closes: a deleted file's bytes show nowhere else.
func (g *Generator) letGo() []worker.Op {
	slot := 1 + g.rng.IntN(slots)
	if g.held[slot] == "" {
		return []worker.Op{g.hold(worker.Op{Path: g.file()})}
	}
	delete(g.held, slot)
	return []worker.Op{{Kind: worker.Read, Slot: slot}, {Kind: worker.Close, Slot: slot}}
}
