package policy

import (
	"cmp"
	"fmt"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/config"
	"parallax/shield"
)

// Beside returns the policy file that lies beside a file of settings.
func Beside(settings config.File) config.File { return settings.Beside(FileName, Template) }

// Invalid adds the command that mends a policy to an error about it.
func Invalid(origin config.Origin, err error) error {
	if origin == config.User {
		return apierror.Failure(`"parallax config edit --policy --user" mends it`, "%v", err)
	}
	return apierror.Failure(`"parallax config edit --policy" mends it`, "%v", err)
}

// Load reads the policy beside a file of settings. It leaves l as it is if that is invalid.
func (l *Layer) Load(settings config.File) error {
	file := Beside(settings)
	text, err := file.Text()
	if err != nil {
		return Invalid(file.Origin, err)
	}
	layer, err := Parse(text)
	if err != nil {
		return Invalid(file.Origin, fmt.Errorf("%s: %w", file.Path, err))
	}
	*l = layer
	return nil
}

// A Set is what the two files said when they were last valid.
type Set struct {
	User, Workspace Layer
	Merged          shield.Policy
}

// Load reads the policies beside two files of settings. It takes what is valid, and returns the first thing that is not.
func (s *Set) Load(userSettings, workspaceSettings config.File) error {
	user, workspace := s.User, s.Workspace
	problem := cmp.Or(user.Load(userSettings), workspace.Load(workspaceSettings))
	merged, err := Merge(user, workspace)
	if err != nil {
		return Invalid(config.Workspace, err)
	}
	*s = Set{user, workspace, merged}
	return problem
}

// Add returns the user's policy with the text of a workspace's file.
func Add(user shield.Policy, file config.File, text []byte) (shield.Policy, error) {
	layer, err := Parse(text)
	if err != nil {
		return user, Invalid(file.Origin, fmt.Errorf("%s: %w", file.Path, err))
	}
	return Merge(Layer{policy: user}, layer)
}
