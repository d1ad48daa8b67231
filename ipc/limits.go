package ipc

// MaxBaseRead is the most that one ReadBase returns.
const MaxBaseRead = 1 << 20
