package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/config"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/policy"
	"parallax/engine/internal/workspace"
	"parallax/ipc"
)

// configService reads and writes the files of settings and of policy.
type configService struct{ *backend }

// GetConfig also answers when a file is invalid, so that it can be mended. Without
// a daemon, no settings are in force then.
func (s *configService) GetConfig(_ context.Context, request *ipc.GetConfigRequest) (reply *ipc.Config, err error) {
	err = s.workspace.Use(func() error {
		inForce, err := s.inForce()
		if err != nil {
			return err
		}
		files := s.workspace.Dir.Files()
		if request.Policy {
			reply, err = policyReply(files.Pick(request.User), new(policy.Set).Load(files.User, files.Workspace))
		} else {
			reply, err = configReply(inForce, files.Pick(request.User))
		}
		return err
	})
	return reply, err
}

func (s *configService) inForce() (*config.Config, error) {
	if s.daemon == nil {
		return s.workspace.Settings.Preview()
	}
	err := s.reload()
	return s.workspace.Settings.Current(), err
}

func (s *configService) reload() error {
	if s.daemon == nil {
		return s.workspace.ReloadSettings()
	}
	return s.daemon.Shielding.Reload()
}

// SetConfig writes before it opens history, which an invalid file would prevent.
func (s *configService) SetConfig(ctx context.Context, request *ipc.SetConfigRequest) (*ipc.Config, error) {
	change, err := checkChange(request)
	if err != nil {
		return nil, err
	}
	w := s.workspace
	if origin := w.Dir.Origin; origin != nil && !request.User {
		return nil, apierror.Failure("change them there", "branch %s has the settings and the policy of its project", origin.Name)
	}
	err = w.Use(func() error {
		if err := w.UpdateSettings(func(files workspace.Files) error { return change(files.Pick(request.User)) }); err != nil {
			return err
		}
		if _, err := w.History(); err != nil {
			w.Dir.Notice("the change is saved, but history cannot be opened yet: %v", err)
		} else if err := s.reload(); err != nil {
			return fmt.Errorf("the change is saved, but not in force: %w", err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.reloadBranches(ctx)
	return s.GetConfig(ctx, &ipc.GetConfigRequest{User: request.User, Policy: request.Policy})
}

func configReply(inForce *config.Config, file config.File) (*ipc.Config, error) {
	text, err := file.Text()
	if err != nil {
		return nil, apierror.Failure("make it a plain file that you can read, or remove it", "%v", err)
	}
	reply := &ipc.Config{Text: text}
	if inForce != nil {
		for _, s := range inForce.Settings {
			reply.Settings = append(reply.Settings, &ipc.Setting{Key: s.Key, Value: s.Value, Origin: string(s.Origin)})
		}
	}
	return reply, nil
}

// policyReply gives the policy beside a file of settings, and what is wrong with the policies, if anything.
func policyReply(settings config.File, problem error) (*ipc.Config, error) {
	reply, err := configReply(nil, policy.Beside(settings))
	if err == nil {
		reply.Problem = fit.Error(problem)
	}
	return reply, err
}

// checkChange refuses what is wrong whatever the file holds, and returns the rest of the work.
func checkChange(request *ipc.SetConfigRequest) (func(config.File) error, error) {
	wrong := func(err error) error {
		return &ipc.Error{Code: codes.InvalidArgument, Message: err.Error(), Hint: `nothing was changed; see "parallax help config"`}
	}
	if request.Key == "" || request.Policy {
		_, err := config.Parse(request.Text)
		if request.Policy && request.Key != "" {
			err = errors.New("a policy has no keys to set")
		} else if request.Policy {
			_, err = policy.Parse(request.Text)
		}
		if err != nil {
			return nil, wrong(err)
		}
		return func(file config.File) error {
			if request.Policy {
				file = policy.Beside(file)
			}
			return file.Update(func(old []byte) ([]byte, error) {
				if !bytes.Equal(old, request.Previous) {
					return nil, &ipc.Error{Code: codes.Aborted, Message: file.Path + " was changed meanwhile", Hint: "edit it again"}
				}
				return request.Text, nil
			})
		}, nil
	}
	change, err := config.NewChange(request.Key, request.Value)
	if err != nil {
		return nil, wrong(err)
	}
	return func(file config.File) error {
		return file.Update(func(old []byte) ([]byte, error) {
			text, err := change.Apply(old)
			if err != nil {
				return nil, workspace.InvalidSettings(file, fmt.Errorf("%s: %w", file.Path, err))
			}
			return text, nil
		})
	}, nil
}

// UserSettings answers the calls about settings with no workspace, for the user's file alone.
type UserSettings struct{}

// GetConfig is that of ipc.EngineClient.
func (UserSettings) GetConfig(_ context.Context, request *ipc.GetConfigRequest, _ ...grpc.CallOption) (*ipc.Config, error) {
	file := config.UserFile(config.Cover{})
	if request.GetPolicy() {
		return policyReply(file, new(policy.Layer).Load(file))
	}
	var inForce *config.Config
	if layer, err := file.Load(); err == nil {
		inForce = new(config.Merge(layer, config.Layer{}))
	}
	return configReply(inForce, file)
}

// SetConfig is that of ipc.EngineClient.
func (u UserSettings) SetConfig(ctx context.Context, request *ipc.SetConfigRequest, _ ...grpc.CallOption) (*ipc.Config, error) {
	change, err := checkChange(request)
	if err == nil {
		err = change(config.UserFile(config.Cover{}))
	}
	if err != nil {
		return nil, err
	}
	return u.GetConfig(ctx, &ipc.GetConfigRequest{Policy: request.Policy})
}
