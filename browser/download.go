package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/input"
	cdpio "github.com/chromedp/cdproto/io"
	"github.com/chromedp/cdproto/network"
)

// Download clicks one of the downloads that an answer offers, and hands keep the response that the page's own
// request gets. The bytes come through DevTools, and never reach the browser's disk. name is the server's, and
// may be empty.
func (t *Tab) Download(ctx context.Context, turn Turn, index int, keep func(name string, content io.Reader) error) error {
	paused, stop := t.session.Subscribe(fetch.RequestPaused.Method)
	defer stop()
	var patterns []*fetch.RequestPattern
	for _, kind := range []network.ResourceType{network.ResourceTypeDocument, network.ResourceTypeOther} {
		patterns = append(patterns, &fetch.RequestPattern{ResourceType: kind, RequestStage: fetch.RequestStageResponse})
	}
	if _, err := send(ctx, t, fetch.Enable, fetch.EnableParams{Patterns: patterns}); err != nil {
		return err
	}
	defer func() { _, _ = send(context.WithoutCancel(ctx), t, fetch.Disable, cdp.Empty{}) }() // else it ends with the session
	// A click from a script is no input, and the browser lets a page start one download for each input.
	for _, stroke := range []input.DispatchKeyEventType{input.DispatchKeyEventTypeRawKeyDown, input.DispatchKeyEventTypeKeyUp} {
		if _, err := send(ctx, t, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: stroke, Key: "Shift", Code: "ShiftLeft", WindowsVirtualKeyCode: 16}); err != nil {
			return err
		}
	}
	if err := t.effect(ctx, "download", map[string]any{"turn": turn, "index": index}); err != nil {
		return err
	}

	limit := time.After(t.browser.profile.Timing.Ready)
	for {
		select {
		case raw := <-paused:
			var response fetch.EventRequestPaused
			if err := json.Unmarshal(raw, &response); err != nil {
				return fmt.Errorf("%w: the tab has gone", ErrChanged)
			}
			if name, is := attachmentName(&response); is {
				return t.takeDownload(ctx, &response, name, keep)
			}
			_, _ = send(ctx, t, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: response.RequestID}) // the page may have dropped it
		case <-limit:
			return errors.New("the page started no download when its control was clicked")
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func headerOf(response *fetch.EventRequestPaused, name string) string {
	for _, header := range response.ResponseHeaders {
		if strings.EqualFold(header.Name, name) {
			return header.Value
		}
	}
	return ""
}

// attachmentName reports whether a response is a whole file that is meant to be saved, and under what name.
func attachmentName(response *fetch.EventRequestPaused) (name string, is bool) {
	disposition := headerOf(response, "Content-Disposition")
	_, params, _ := mime.ParseMediaType(disposition) // a name that cannot be read is no name
	return params["filename"], response.ResponseStatusCode == http.StatusOK && strings.HasPrefix(strings.ToLower(disposition), "attachment")
}

func (t *Tab) takeDownload(ctx context.Context, response *fetch.EventRequestPaused, name string, keep func(string, io.Reader) error) error {
	defer func() {
		_, _ = send(ctx, t, fetch.FailRequest, fetch.FailRequestParams{RequestID: response.RequestID, ErrorReason: network.ErrorReasonAborted}) // or it has ended
	}()
	body, err := send(ctx, t, fetch.TakeResponseBodyAsStream, fetch.TakeResponseBodyAsStreamParams{RequestID: response.RequestID})
	if err != nil {
		return err
	}
	defer func() { _, _ = send(ctx, t, cdpio.Close, cdpio.CloseParams{Handle: body.Stream}) }() // likewise

	content, sink := io.Pipe()
	kept := make(chan error, 1)
	go func() {
		err := keep(name, content)
		_ = content.Close() // it never fails, and ends the copy below
		kept <- err
	}()
	sink.CloseWithError(t.copyStream(ctx, sink, response, body.Stream))
	return <-kept
}

// copyStream copies a response's body. A stream ends alike whether or not the connection broke, so it checks the length.
func (t *Tab) copyStream(ctx context.Context, w io.Writer, response *fetch.EventRequestPaused, stream cdpio.StreamHandle) error {
	size := 0
	for ended := false; !ended; {
		piece, err := send(ctx, t, cdpio.Read, cdpio.ReadParams{Handle: stream, Size: 1 << 20})
		if err == nil {
			_, err = w.Write(piece.Data)
		}
		if err != nil {
			return err
		}
		size, ended = size+len(piece.Data), piece.EOF
	}
	if want := headerOf(response, "Content-Length"); want != "" && headerOf(response, "Content-Encoding") == "" && want != fmt.Sprint(size) {
		return fmt.Errorf("the download broke off after %d of %s bytes", size, want)
	}
	return nil
}
