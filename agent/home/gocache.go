package home

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	gocache "github.com/rogpeppe/go-internal/cache"
)

// The messages of GOCACHEPROG, as "go doc cmd/go/internal/cacheprog" has them.
type (
	goRequest struct {
		ID       int64
		Command  string
		ActionID []byte
		BodySize int64
	}
	goResponse struct {
		ID            int64
		Err           string     `json:",omitempty"`
		KnownCommands []string   `json:",omitempty"`
		Miss          bool       `json:",omitempty"`
		OutputID      []byte     `json:",omitempty"`
		Size          int64      `json:",omitempty"`
		Time          *time.Time `json:",omitempty"`
		DiskPath      string     `json:",omitempty"`
	}
)

// ServeGoCache is Go's build cache, in a session. It writes the session's own, and reads the user's too.
// Links could not do that: the user's changes with every build, and Go rewrites its entries in place.
func ServeGoCache(users string, in io.Reader, out io.Writer) error {
	dir, err := ownGoCache()
	if err != nil {
		return err
	}
	own, err := gocache.Open(dir)
	if err != nil {
		return err
	}
	requests, responses := json.NewDecoder(in), json.NewEncoder(out)
	response := goResponse{KnownCommands: []string{"get", "put", "close"}}
	for {
		var request goRequest
		var body []byte
		if err := responses.Encode(response); err != nil {
			return err
		} else if err := requests.Decode(&request); err != nil {
			return ignore(err, io.EOF)
		}
		if request.BodySize > 0 {
			if err := requests.Decode(&body); err != nil {
				return err
			}
		}
		if response, err = answerGo(request, body, own, users); err != nil {
			response.Err = err.Error()
		}
		response.ID = request.ID
	}
}

func ownGoCache() (string, error) {
	dir := os.Getenv("GOCACHE")
	if dir == "" {
		caches, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(caches, "go-build")
	}
	return dir, os.MkdirAll(dir, 0o755)
}

func answerGo(request goRequest, body []byte, own *gocache.Cache, users string) (goResponse, error) {
	if request.Command == "close" {
		_ = own.Trim() // the next build tries again
		return goResponse{}, nil
	} else if len(request.ActionID) != gocache.HashSize {
		return goResponse{}, errors.New("the request names no action")
	}
	action := gocache.ActionID(request.ActionID)
	if request.Command == "put" {
		output, _, err := own.Put(action, bytes.NewReader(body))
		return goResponse{DiskPath: own.OutputFile(output)}, err
	} else if file, entry, err := own.GetFile(action); err == nil {
		return goResponse{OutputID: entry.OutputID[:], Size: entry.Size, Time: &entry.Time, DiskPath: file}, nil
	}
	return usersGoEntry(users, action), nil
}

// usersGoEntry does not use the library, which marks what it reads as used.
func usersGoEntry(dir string, action gocache.ActionID) goResponse {
	file := func(id []byte, kind string) string { return fmt.Sprintf("%s/%x/%x-%s", dir, id[:1], id, kind) }
	var id, output []byte
	var size, nanoseconds int64
	text, _ := os.ReadFile(file(action[:], "a")) // none is a miss
	if _, err := fmt.Sscanf(string(text), "v1 %x %x %d %d", &id, &output, &size, &nanoseconds); err != nil || !bytes.Equal(id, action[:]) {
		return goResponse{Miss: true}
	} else if info, err := os.Stat(file(output, "d")); err != nil || !info.Mode().IsRegular() || info.Size() != size {
		return goResponse{Miss: true}
	}
	return goResponse{OutputID: output, Size: size, Time: new(time.Unix(0, nanoseconds)), DiskPath: file(output, "d")}
}
