package shield

import "parallax/shield/internal/secret"

// RedactArguments masks, up to its end, each argument of a program that is a secret or sets one.
// Secrets in the middle of an argument are left to Redact.
func RedactArguments(args []string) []string { return secret.RedactArguments(args) }
