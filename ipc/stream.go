package ipc

import (
	"errors"
	"io"
	"iter"

	"google.golang.org/grpc"
)

// Messages takes the results of a streaming call, and yields its messages. If the call
// fails, at its start or later, the error is the last thing yielded.
func Messages[T any](stream grpc.ServerStreamingClient[T], err error) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		if err != nil {
			yield(nil, err)
			return
		}
		for {
			message, err := stream.Recv()
			if errors.Is(err, io.EOF) || !yield(message, err) || err != nil {
				return
			}
		}
	}
}

// Collect returns all the messages of a streaming call, including those before a failure.
func Collect[T any](stream grpc.ServerStreamingClient[T], err error) ([]*T, error) {
	var all []*T
	for message, err := range Messages(stream, err) {
		if err != nil {
			return all, err
		}
		all = append(all, message)
	}
	return all, nil
}
