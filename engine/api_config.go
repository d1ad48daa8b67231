package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/engine/internal/config"
	"parallax/ipc"
)

func (s *settings) file(user bool) config.File {
	if user {
		return s.user.file
	}
	return s.workspace.file
}

// GetConfig also answers when a file is invalid, so that it can be mended. Without
// a daemon, no settings are in force then.
func (s *server) GetConfig(_ context.Context, request *ipc.GetConfigRequest) (reply *ipc.Config, err error) {
	err = s.use(func() error {
		return s.withSettings(func(all *settings) error {
			var inForce *config.Config
			if s.daemon != nil {
				if err := s.reload(all); err != nil {
					return err
				}
				inForce = s.config()
			} else if err := s.putBackSettings(); err != nil {
				return err
			} else if all.user.load() == nil && all.workspace.load() == nil {
				inForce = all.merged()
			}
			if request.Policy {
				reply, err = policyReply(all, request.User)
			} else {
				reply, err = configReply(inForce, all.file(request.User))
			}
			return err
		})
	})
	return reply, err
}

// SetConfig writes before it opens history, which an invalid file would prevent.
func (s *server) SetConfig(ctx context.Context, request *ipc.SetConfigRequest) (*ipc.Config, error) {
	change, err := checkChange(request)
	if err != nil {
		return nil, err
	}
	err = s.use(func() error {
		err := s.withSettings(func(all *settings) error {
			if err := s.lock(s.daemon == nil); err != nil {
				return err
			} else if err := s.putBackSettings(); err != nil {
				return err
			} else if err := change(all.file(request.User)); err != nil {
				return err
			}
			_ = s.keepSpareSettings() // opening history warns, if links cannot be made here
			return nil
		})
		if err != nil {
			return err
		}
		if _, err := s.history(); err != nil {
			s.notice("the change is saved, but history cannot be opened yet: %v", err)
		} else if err := s.withSettings(s.reload); err != nil {
			return fmt.Errorf("the change is saved, but not in force: %w", err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.GetConfig(ctx, &ipc.GetConfigRequest{User: request.User, Policy: request.Policy})
}

func configReply(inForce *config.Config, file config.File) (*ipc.Config, error) {
	text, err := file.Text()
	if err != nil {
		return nil, failure("make it a plain file that you can read, or remove it", "%v", err)
	}
	reply := &ipc.Config{Text: text}
	if inForce != nil {
		for _, s := range inForce.Settings {
			reply.Settings = append(reply.Settings, &ipc.Setting{Key: s.Key, Value: s.Value, Origin: string(s.Origin)})
		}
	}
	return reply, nil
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
			err = checkPolicy(request.Text)
		}
		if err != nil {
			return nil, wrong(err)
		}
		return func(file config.File) error {
			if request.Policy {
				file = policyBeside(file)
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
				return nil, invalidFile(file, fmt.Errorf("%s: %w", file.Path, err))
			}
			return text, nil
		})
	}, nil
}

// UserSettings answers the calls about settings with no workspace, for the user's file alone.
type UserSettings struct{}

// GetConfig is that of ipc.EngineClient.
func (UserSettings) GetConfig(_ context.Context, request *ipc.GetConfigRequest, _ ...grpc.CallOption) (*ipc.Config, error) {
	s := settings{user: layer{file: config.UserFile(config.Cover{})}}
	if request.GetPolicy() {
		return policyReply(&s, true)
	} else if s.user.load() == nil {
		return configReply(s.merged(), s.user.file)
	}
	return configReply(nil, s.user.file)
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

// CheckSettings says what is wrong with the text of the file of the workspace in
// dir, or of the user's if dir is empty.
func CheckSettings(dir string, text []byte) error {
	file := config.UserFile(config.Cover{})
	if dir != "" {
		file = config.WorkspaceFile(config.Cover{Path: dir}, cow.FolderName)
	}
	if _, err := config.Parse(text); err != nil {
		return invalidFile(file, fmt.Errorf("%s: %w", file.Path, err))
	}
	return nil
}
