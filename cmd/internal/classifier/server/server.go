// Package server is the sidecar's protocol: where it may listen, and what it answers.
// It never logs or keeps a text, nor repeats one in an error.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
)

const (
	// MaxText is the most bytes of text in one request.
	MaxText = 256 << 10
	// maxBody leaves room for a text in which every byte is escaped, as \u0000.
	maxBody = 6*MaxText + 1024
)

// A Scorer gives the probability that text holds a prompt injection.
type Scorer interface {
	Score(ctx context.Context, text string) (float64, error)
}

// An Answer is what /classify says. The confidence is that of the label given.
type Answer struct {
	Label      string  `json:"label"`
	Confidence float64 `json:"confidence"`
}

// A Handler answers 503 until it has a Scorer.
type Handler struct {
	scorer atomic.Pointer[Scorer]
}

// Ready gives the handler its model.
func (h *Handler) Ready(s Scorer) { h.scorer.Store(&s) }

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method, known := map[string]string{"/health": http.MethodGet, "/classify": http.MethodPost}[r.URL.Path]
	scorer := h.scorer.Load()
	switch {
	case !known:
		refuse(w, http.StatusNotFound, "no such path; use GET /health or POST /classify")
	case r.Method != method:
		w.Header().Set("Allow", method)
		refuse(w, http.StatusMethodNotAllowed, "use "+method)
	case scorer == nil:
		refuse(w, http.StatusServiceUnavailable, "the model is still loading; try again shortly")
	case method == http.MethodGet:
		reply(w, http.StatusOK, map[string]string{"status": "ok"})
	default:
		classify(w, r, *scorer)
	}
}

func classify(w http.ResponseWriter, r *http.Request, scorer Scorer) {
	// Only once the body is read to its end does the server notice a client that leaves.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	var request struct{ Text *string }
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	if _, large := errors.AsType[*http.MaxBytesError](err); large || request.Text != nil && len(*request.Text) > MaxText {
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the text is over %d bytes; send it in overlapping pieces", MaxText))
		return
	}
	if err != nil || request.Text == nil {
		refuse(w, http.StatusBadRequest, `the body must be one JSON object, like {"text":"..."}`)
		return
	}
	p, err := scorer.Score(r.Context(), *request.Text)
	switch {
	case err != nil:
		refuse(w, http.StatusInternalServerError, err.Error())
	case p >= 0.5:
		reply(w, http.StatusOK, Answer{"INJECTION", p})
	case p >= 0:
		reply(w, http.StatusOK, Answer{"SAFE", 1 - p})
	default:
		refuse(w, http.StatusInternalServerError, "the model's answer is not a number")
	}
}

func refuse(w http.ResponseWriter, status int, reason string) {
	reply(w, status, map[string]string{"error": reason})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has left
}
