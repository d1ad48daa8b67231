package engine

import (
	"context"

	"parallax/cow"
	"parallax/engine/internal/config"
	"parallax/engine/internal/locate"
	"parallax/engine/internal/policy"
	"parallax/ipc"
	"parallax/shield"
)

// Above finds the workspace that dir lies in, mounted or not, and reports whether there is one.
func Above(dir string) (Place, bool, error) { return locate.Above(dir) }

// WithPolicyOf adds the policy of a workspace to the user's, as its daemon does.
func WithPolicyOf(ctx context.Context, place Place, user shield.Policy) (shield.Policy, error) {
	file := policy.Beside(config.WorkspaceFile(config.Cover{Path: place.Dir}, cow.FolderName))
	var text []byte
	var err error
	if place.State == Unmounted {
		text, err = file.Text()
	} else { // the mount hides the file
		err = call(place, func(string) {}, func(c *Client) error {
			reply, err := c.GetConfig(ctx, &ipc.GetConfigRequest{Policy: true})
			text = reply.GetText()
			return err
		})
	}
	if err != nil {
		return user, err
	}
	return policy.Add(user, file, text)
}
