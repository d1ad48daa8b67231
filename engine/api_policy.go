package engine

import (
	"parallax/engine/internal/config"
	"parallax/engine/internal/policy"
	"parallax/ipc"
)

// policyReply also answers when a file is invalid, so that it can be mended.
func policyReply(s *settings, user bool) (*ipc.Config, error) {
	reply, err := configReply(nil, s.policyFile(user))
	if err != nil {
		return nil, err
	}
	var p policies
	if s.workspace.file.Origin == config.Workspace {
		err = p.load(s)
	} else {
		err = loadPolicy(s.policyFile(true), new(policy.Layer))
	}
	reply.Problem = text(errorText(err))
	return reply, nil
}

func checkPolicy(text []byte) error {
	_, err := policy.Parse(text)
	return err
}
