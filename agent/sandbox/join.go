package sandbox

import (
	"context"
	"os"

	"google.golang.org/grpc/codes"

	"parallax/ipc"
)

// agreeOnName finds a name that is new to the workspace of the git directory too, where the sessions of all worktrees meet.
func (r *run) agreeOnName(ctx context.Context) error {
	if r.GitEngine == nil || r.Name != "" {
		return nil
	}
	named := &ipc.NameSessionReply{}
	for _, engine := range []ipc.SandboxClient{r.engine, r.GitEngine} {
		next, err := engine.NameSession(ctx, &ipc.NameSessionRequest{Agent: r.Agent, Otr: r.OTR, Least: named.Count})
		if err == nil {
			named = next
		} else if ipc.AsError(err).Code != codes.Unimplemented { // an older daemon counts no sessions
			return err
		}
	}
	r.Name = named.Name
	return nil
}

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
		Name: r.session.Name, Agent: r.Agent, Tag: r.session.Tag, SocketDir: []byte(r.gitSocketDir()), Offline: true, Otr: r.OTR, GitDir: git.guardedDir(),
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
