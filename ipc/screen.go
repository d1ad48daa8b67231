package ipc

// MaxScreened is how many bytes of a tool's result the engine reads for prompt injection.
const MaxScreened = 256 << 10
