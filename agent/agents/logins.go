package agents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"parallax/agent/internal/wiring"
)

// versions are the three of a small file. One that is missing is nil.
type versions struct{ users, base, own []byte }

func (st *state) versions(at file) (v versions, err error) {
	var failures [3]error
	v.users, failures[0] = read(os.OpenFile, at.users)
	v.base, failures[1] = read(st.bases.OpenFile, at.own)
	v.own, failures[2] = read(st.inside.OpenFile, at.own)
	return v, errors.Join(failures[:]...)
}

func (st *state) loginStamps() (all string) {
	for _, f := range st.folders {
		for _, name := range st.names(f, slices.AppendSeq(slices.Clone(f.Logins), maps.Keys(f.LoginKeys))...) {
			all += stamp(os.Stat, f.file(name).users) + "," + stamp(st.inside.Stat, f.file(name).own) + ","
		}
	}
	return all
}

func (st *state) exchangeLogins() (err error) {
	for _, f := range st.folders {
		for _, name := range st.names(f, f.Logins...) {
			err = errors.Join(err, st.exchangeLogin(f, f.file(name)))
		}
		for name, keys := range f.LoginKeys {
			err = errors.Join(err, st.carryKeysOut(f.file(name), keys))
		}
	}
	return err
}

// exchangeLogin lets the later of two changes count. A session that logs out leaves the user logged in.
func (st *state) exchangeLogin(f folder, at file) error {
	v, err := st.versions(at)
	if err != nil {
		return err
	}
	inside := whole(v.own, v.base) && !same(v.own, v.base)
	outside := (v.users == nil || whole(v.users, v.base)) && !same(v.users, v.base)
	switch {
	case inside && (!outside || v.users != nil && st.ownIsNewer(at)):
		if word := smuggled(v, f.NotALogin); word != "" {
			return fmt.Errorf("the session's %s has a %q entry, which is more than a login", at.own, word)
		}
		v.base, err = v.own, wiring.Replace(at.users, v.own)
	case outside:
		v.base, err = v.users, write(st.inside, at.own, v.users)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return write(st.bases, at.own, v.base)
}

// restoreLogins is for a start. Later, a login that is missing may be about to be written.
func (st *state) restoreLogins() (err error) {
	for _, f := range st.folders {
		for _, name := range st.names(f, f.Logins...) {
			at := f.file(name)
			if v, _ := st.versions(at); v.base != nil && !whole(v.own, v.base) { // the exchange has reported any failure
				err = errors.Join(err, st.Home.Put(at.own, v.base))
			}
		}
	}
	return err
}

// whole reports whether a login has been written to its end. Most are JSON.
func whole(text, earlier []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) > 0 && (json.Valid(text) || text[0] != '{' && !json.Valid(earlier))
}

func (st *state) ownIsNewer(at file) bool {
	users, err := os.Stat(at.users)
	own, failure := st.inside.Stat(at.own)
	return cmp.Or(err, failure) == nil && own.ModTime().After(users.ModTime())
}

// smuggled returns the first of some words that is in an entry which the user's login does not have.
func smuggled(v versions, words []string) string {
	var users, own object
	_ = json.Unmarshal(v.users, &users) // then it has no entries
	readable := json.Unmarshal(v.own, &own) == nil
	maps.DeleteFunc(own, func(key string, entry any) bool { return reflect.DeepEqual(entry, users[key]) })
	for _, word := range words {
		if !readable || strings.Contains(compact(own), word) {
			return word
		}
	}
	return ""
}

// carryKeysOut copies the parts of a login that lie among the settings, unless the user's have changed too.
func (st *state) carryKeysOut(at file, keys []string) error {
	v, err := st.versions(at)
	if err != nil || same(v.own, v.base) {
		return err
	}
	own, unfinished := wiring.Parse(v.own)
	base, failure := wiring.Parse(v.base)
	users, err := wiring.Parse(v.users)
	if err != nil {
		return fmt.Errorf("%s: %w", at.users, err)
	}
	changed := false
	for _, key := range keys {
		var before, inside, outside any
		path := strings.Split(key, ".")
		if cmp.Or(unfinished, failure) != nil || !own.Get(&inside, path...) {
			continue
		}
		base.Get(&before, path...)
		users.Get(&outside, path...)
		if !reflect.DeepEqual(inside, before) && reflect.DeepEqual(outside, before) {
			changed, err = true, cmp.Or(err, users.Set(inside, path...), base.Set(inside, path...))
		}
	}
	if err != nil || !changed {
		return err
	} else if err := wiring.Replace(at.users, users.Bytes()); err != nil {
		return err
	}
	return write(st.bases, at.own, base.Bytes())
}
