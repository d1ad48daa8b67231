package effect

import (
	"errors"
	"io"
	"io/fs"
	"syscall"

	"parallax/internal/textfile"
	"parallax/shield/internal/place"
)

// Limits on what Shield reads of a project for one intent.
const (
	maxOpens    = 256
	maxReadSize = 4 * MaxSize
)

var errUnreadable = errors.New("beyond what Shield reads")

// ProjectFile returns the text of a file in the workspace. That is no effect of the intent, and the text may
// hold secrets, so a verdict must not quote it. Only fs.ErrNotExist says that there is no such file.
func (t *Trace) ProjectFile(p *place.Path) (string, error) {
	return t.readIn(place.Workspace, p, t.World.Files.Open)
}

// TemporaryFile is ProjectFile for the temporary folders of a started program.
func (t *Trace) TemporaryFile(p *place.Path) (string, error) {
	return t.readIn(place.Scratch, p, t.OpenTemporary)
}

func (t *Trace) readIn(zone place.Zone, p *place.Path, open func(string) (io.ReadCloser, error)) (string, error) {
	t.opens++
	if p.Zone != zone || open == nil || t.opens > maxOpens || t.readSize > maxReadSize {
		return "", errUnreadable
	}
	text, err := readText(open(p.Abs))
	t.readSize += len(text)
	return text, err
}

func readText(file io.ReadCloser, err error) (string, error) {
	if errors.Is(err, syscall.ENOTDIR) {
		return "", fs.ErrNotExist
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil || len(raw) > MaxSize {
		return "", errUnreadable
	}
	return string(textfile.Decode(raw)), nil
}
