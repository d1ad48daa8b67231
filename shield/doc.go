// Package shield owns the judging of intents: one goes in, and a verdict comes out.
// What can be undone is allowed; what cannot is blocked, or escalated to someone who
// can decide.
//
// [Shield.Judge] applies Tier 0, which is the fixed protections and a [Policy], and
// then Tier 1, which is the built-in [Rules] and an optional [Classifier]. An
// [Evaluator] is Tier 2, and weighs what they escalate. A [Guard] gives the filesystem
// Tier 0's verdicts on paths. Nothing here runs a command or opens a file's contents.
package shield
