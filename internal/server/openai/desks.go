package openai

// desks let a few callers at a time work on the ledger. So a crowd leaves the worker its connections to Redis, and
// each caller's own stack, which it keeps while it waits, stays small.
type desks chan struct{}

const deskCount = 4

// use does work at the first desk that comes free.
func (d desks) use(work func()) {
	d <- struct{}{}
	defer func() { <-d }()
	ended := make(chan any)
	go func() {
		defer func() { ended <- recover() }()
		work()
	}()
	if cause := <-ended; cause != nil {
		panic(cause) // on the request's goroutine it ends only the request
	}
}
