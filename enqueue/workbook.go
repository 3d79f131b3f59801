package enqueue

import (
	"context"
	"errors"

	"cbq/internal/ledger"
	"cbq/internal/ledger/callers"
)

func workbookID(batch string) string { return "workbook:" + batch }

// dropWorkbook goes before a run that may take rows out of a batch, since forgetting those would not erase it.
func (c *Client) dropWorkbook(ctx context.Context, b Batch, was *ledger.Batch) error {
	if b.File == "" || was.File != Stream {
		return nil
	}
	return c.View().DeleteUpload(ctx, workbookID(b.Name))
}

func (c *Client) keepWorkbook(ctx context.Context, b Batch) error {
	if b.File != Stream || b.Workbook == nil {
		return nil
	}
	if err := c.View().PutUpload(ctx, callers.Upload{ID: workbookID(b.Name), About: b.Part, Content: b.Workbook}); err != nil {
		return err
	}
	return c.View().UseUpload(ctx, workbookID(b.Name), callers.UploadUse{Batch: b.Name})
}

// Workbook returns a batch's Workbook and Part, or nothing if none is kept.
func (c *Client) Workbook(ctx context.Context, batch string) (content []byte, part string, err error) {
	kept, err := c.View().Upload(ctx, workbookID(batch), true)
	if errors.Is(err, ErrNotFound) {
		return nil, "", nil
	}
	return kept.Content, kept.About, err
}
