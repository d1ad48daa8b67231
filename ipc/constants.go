package ipc

import "math"

// Now stands for the present, where the id of a snapshot names a moment.
const Now = math.MaxUint64

// MaxScreened is how many bytes of a tool's result the engine reads for prompt injection.
const MaxScreened = 256 << 10

// LastSession stands for the newest session, where a request selects by session.
const LastSession = "last"

// BranchHomesSuffix follows a branch's directory in the name of the folder with its agents' conversations.
const BranchHomesSuffix = ".homes"
