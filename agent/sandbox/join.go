package sandbox

import (
	"context"
	"os"

	"parallax/ipc"
)

// join opens the session in the workspace of its git directory too, under the same name and
// tag. That daemon then guards the hooks and settings, and can undo the session's commits.
// If it is unmounted, it ends the session's processes, as the first would.
func (r *run) join(ctx context.Context, git *gitDir) error {
	if r.GitEngine == nil {
		return nil
	}
	if err := os.Mkdir(r.gitSocketDir(), 0o700); err != nil {
		return err
	}
	stream, err := r.GitEngine.OpenSandbox(ctx, &ipc.OpenSandboxRequest{
		Name: r.session.Name, Tag: r.session.Tag, SocketDir: []byte(r.gitSocketDir()), Offline: true, Otr: r.OTR, GitDir: git.guardedDir(),
	})
	if err != nil {
		return err
	}
	joined, err := stream.Recv()
	if err == nil && joined.Tag != r.session.Tag {
		return failure("unmount it, and mount it again", "the daemon of %s is too old to guard the git directory there", r.GitWorkspace)
	}
	return err
}

// leave ends the session in the workspace of its git directory, and adds what it did there.
func (r *run) leave(ctx context.Context, result *Result) (err error) {
	if r.GitEngine == nil {
		return nil
	}
	result.GitWorkspace = r.GitWorkspace
	result.GitSummary, err = r.GitEngine.CloseSandbox(ctx, &ipc.CloseSandboxRequest{Session: r.session.Name, ExitCode: int32(result.Code)})
	return err
}
