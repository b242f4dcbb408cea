package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
)

// BatchJob is the line of JSON before each module in a request to POST /v1/batch.
type BatchJob struct {
	Job
	Size int `json:"size"`
}

// BatchResult is the line of JSON before each module in the reply.
type BatchResult struct {
	Result
	Index  int    `json:"index"` // Of the job that it answers.
	Size   int    `json:"size"`
	Status int    `json:"status,omitempty"` // With Error, what the job alone would have been refused with.
	Error  string `json:"error,omitempty"`
}

// OptimizeAll sends jobs as one request, which the daemon looks up in the team
// tier at once, and calls done for each in the order in which they finish. A result's
// Module is valid only during the call. If OptimizeAll fails, some jobs have had no call.
func (c *Client) OptimizeAll(ctx context.Context, jobs []Job, done func(index int, result *Result, err error)) error {
	request := Request{Method: "POST", Path: "/v1/batch", SelfContained: true}
	for _, job := range jobs {
		line, err := json.Marshal(BatchJob{job, len(job.Module)})
		if err != nil {
			return err
		}
		request.moreBody = append(request.moreBody, append(line, '\n'), job.Module)
	}
	buffer := moduleBuffers.Get().(*bytes.Buffer)
	defer moduleBuffers.Put(buffer)
	answered := make([]bool, len(jobs))
	return c.exchange(ctx, request, func(response *Response) error {
		defer response.Body.Close()
		replies := bufio.NewReader(response.Body)
		for range jobs {
			reply, err := readBatchResult(replies, buffer)
			switch {
			case err != nil:
				return err
			case reply.Index < 0 || reply.Index >= len(jobs):
				return fmt.Errorf("the reply names job %d of %d", reply.Index, len(jobs))
			case answered[reply.Index]: // By the daemon before this one.
			case reply.Status == statusStoppingOrBusy:
				return &Error{reply.Status, reply.Error}
			case reply.Error != "":
				done(reply.Index, nil, &Error{reply.Status, reply.Error})
			default:
				done(reply.Index, &reply.Result, nil)
			}
			answered[reply.Index] = true
		}
		return nil
	})
}

// readBatchResult reads the next result, with its module in buffer.
func readBatchResult(replies *bufio.Reader, buffer *bytes.Buffer) (reply BatchResult, err error) {
	line, err := replies.ReadBytes('\n')
	if err != nil {
		return reply, err
	}
	if err := json.Unmarshal(line, &reply); err != nil {
		return reply, err
	}
	size := max(reply.Size, 0)
	buffer.Grow(size)
	reply.Module = buffer.AvailableBuffer()[:size]
	_, err = io.ReadFull(replies, reply.Module)
	return reply, err
}

// moduleBuffers spares each result of a batch fresh memory, which costs more than filling it.
var moduleBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
