package browser

import "context"

// Ping checks that a browser answers at a DevTools endpoint, without attaching to it.
func Ping(ctx context.Context, endpoint string) error {
	ctx, cancel := context.WithTimeout(ctx, replyLimit)
	defer cancel()
	if _, _, err := discover(ctx, endpoint); err != nil {
		return unreachable(endpoint, err)
	}
	return nil
}
