package enqueue_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"cbq/enqueue"
	"cbq/internal/privateredis"
)

// open gives a client on a private Redis. A program would pass its own URL to enqueue.Open.
func open(ctx context.Context) (client *enqueue.Client, done func()) {
	dir, err := os.MkdirTemp("", "cbq-")
	check(err)
	url, err := privateredis.Start(ctx, dir)
	check(err)
	client, err = enqueue.Open(ctx, url)
	check(err)
	return client, func() { check(errors.Join(client.Close(), privateredis.Stop(ctx, dir), os.RemoveAll(dir))) }
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleClient_Enqueue() {
	ctx := context.Background()
	client, done := open(ctx)
	defer done()

	request := enqueue.Request{Prompt: "Outline a report on tides", Alias: "report", Key: "outline"}
	first, err := client.Enqueue(ctx, request)
	check(err)
	again, err := client.Enqueue(ctx, request)
	check(err)
	fmt.Println(first.Status, again.ID == first.ID)

	request.Prompt = "Something else"
	_, err = client.Enqueue(ctx, request)
	fmt.Println(errors.Is(err, enqueue.ErrRefused))
	// Output:
	// pending true
	// true
}

func ExampleClient_Wait() {
	ctx := context.Background()
	client, done := open(ctx)
	defer done()

	job, err := client.Enqueue(ctx, enqueue.Request{Prompt: "What is a neap tide?"})
	check(err)
	// No worker runs here, so the deadline comes first.
	job, err = client.Wait(ctx, job.ID, enqueue.WaitOptions{Deadline: time.Now(), OnText: func(soFar string) { fmt.Println(soFar) }})
	switch notDone, is := errors.AsType[*enqueue.NotDoneError](err); {
	case err == nil:
		fmt.Println(job.Answer)
	case is && notDone.Cause != nil:
		fmt.Println("run", notDone.Cause.Next)
	case is:
		fmt.Println("still", job.Status)
	default:
		check(err)
	}
	// Output: still pending
}

func ExampleClient_EnqueueBatch() {
	ctx := context.Background()
	client, done := open(ctx)
	defer done()

	batch := enqueue.Batch{Name: "seas"}
	for _, sea := range []string{"Baltic", "Irish"} {
		batch.Rows = append(batch.Rows, enqueue.Row{ID: sea, Request: enqueue.Request{Prompt: "Describe the " + sea + " Sea"}})
		receipts, err := client.EnqueueBatch(ctx, batch)
		check(err)
		fmt.Println("the first row is new:", receipts[0].New)
	}
	for result, err := range client.Results(ctx, "seas") {
		check(err)
		fmt.Println(result.ID, result.Job.Status)
	}
	// Output:
	// the first row is new: true
	// the first row is new: false
	// Baltic pending
	// Irish pending
}
