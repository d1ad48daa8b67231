package rest

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"parallax/ipc"
	"parallax/ipc/apijson"
)

const (
	maxListings     = 8
	listingLifetime = 5 * time.Minute // from its last use
)

// listings keeps comparisons for the callers who ask for that. One of 100,000 files takes
// seconds, and a page reads it again for each folder and each letter of a search. The caller's
// word says when it is out of date, so nothing here has to follow history.
type listings struct {
	mu   sync.Mutex
	kept []*listing // the last to be used is last
}

type listing struct {
	caller  ipc.Token // since another may not be allowed the same
	request *ipc.DiffRequest
	word    string
	expiry  *time.Timer

	turn    chan struct{} // is full while a caller compares
	done    bool
	changes []*apijson.Difference
}

// get returns changes that the caller must not alter.
func (l *listings) get(ctx context.Context, engine ipc.EngineClient, request *ipc.DiffRequest, word string) ([]*apijson.Difference, error) {
	if word == "" {
		return compare(ctx, engine, request)
	}
	found := l.find(ctx.Value(callerKey{}).(ipc.Token), request, word)
	select {
	case found.turn <- struct{}{}:
		defer func() { <-found.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if found.done {
		return found.changes, nil
	}
	changes, err := compare(ctx, engine, request) // if this caller hangs up, the next one starts again
	found.changes, found.done = changes, err == nil
	return changes, err
}

// find starts a listing if there is none. That takes the place of one with an older word.
func (l *listings) find(caller ipc.Token, request *ipc.DiffRequest, word string) *listing {
	l.mu.Lock()
	defer l.mu.Unlock()
	found := &listing{caller: caller, request: request, word: word, turn: make(chan struct{}, 1)}
	i := slices.IndexFunc(l.kept, func(k *listing) bool { return k.caller == caller && proto.Equal(k.request, request) })
	switch {
	case i >= 0 && l.kept[i].word == word:
		found = l.kept[i]
		l.drop(found)
	case i >= 0:
		l.drop(l.kept[i])
	case len(l.kept) == maxListings:
		l.drop(l.kept[0])
	}
	found.expiry = time.AfterFunc(listingLifetime, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.drop(found)
	})
	l.kept = append(l.kept, found)
	return found
}

// drop needs the lock.
func (l *listings) drop(gone *listing) {
	gone.expiry.Stop()
	l.kept = slices.DeleteFunc(l.kept, func(k *listing) bool { return k == gone })
}

func (l *listings) clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.kept) > 0 {
		l.drop(l.kept[0])
	}
}

func compare(ctx context.Context, engine ipc.EngineClient, request *ipc.DiffRequest) (changes []*apijson.Difference, _ error) {
	for d, err := range ipc.Messages(engine.Diff(ctx, request)) {
		if err != nil {
			return nil, err
		}
		changes = append(changes, new(apijson.DifferenceOf(d)))
	}
	return changes, nil
}
