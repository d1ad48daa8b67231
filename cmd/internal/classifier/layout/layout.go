// Package layout names the files of an installed classifier, on which set-up and the sidecar agree.
package layout

// What the classifier's folder holds.
const (
	Program = "parallax-classifier"
	Runtime = "libonnxruntime.so"
	Model   = "model"
)

// What a model's folder holds.
const (
	Graph     = "model.onnx"
	Tokenizer = "tokenizer.json"
	Config    = "config.json"
)

// The SHA-256 of each file of the encoder that the default model was trained on.
const (
	GraphSum     = "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
	TokenizerSum = "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"
	ConfigSum    = "7135149f7cffa1a573466c6e4d8423ed73b62fd2332c575bf738a0d033f70df7"
)
