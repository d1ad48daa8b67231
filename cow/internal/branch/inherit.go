package branch

import (
	"errors"
	"fmt"
	"os"

	"parallax/cow/internal/folder"
)

// Inherit gives a store the branches that it had under a former id, as far as they are to be found. It says what became of the rest.
func Inherit(f *folder.Folder, former string) (left error) {
	l := loadOf(f, former)
	if len(l.all) == 0 {
		return l.damage
	}
	err := l.change(func(all []Branch) ([]Branch, error) {
		for i, b := range all {
			if err := redirect(b, f.ID); err != nil {
				left = errors.Join(left, fmt.Errorf("branch %s, in %s: %w", b.Name, b.Dir, err))
			} else {
				all[i].Store = f.ID
			}
		}
		return all, nil
	})
	return errors.Join(err, left)
}

// redirect takes the word of the branch, since a list that came from elsewhere can name any directory.
func redirect(b Branch, store string) error {
	root, err := os.OpenRoot(b.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	f, err := folder.Open(root)
	if err != nil {
		return err
	}
	defer f.Close()
	origin, err := f.Origin()
	if err != nil || origin == nil || origin.Store != b.Store || origin.Branch != b.ID {
		return errors.Join(err, errors.New("it is not this store's"))
	}
	origin.Store = store
	return f.SetOrigin(*origin)
}
