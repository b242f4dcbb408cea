package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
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
// tier at once, and calls done for each in the order in which they finish. If it
// returns an error, some jobs have had no call.
func (c *Client) OptimizeAll(ctx context.Context, jobs []Job, done func(index int, result *Result, err error)) error {
	body, err := encodeBatch(jobs)
	if err != nil {
		return err
	}
	answered := make([]bool, len(jobs))
	return c.exchange(ctx, Request{Method: "POST", Path: "/v1/batch", Body: body}, func(response *Response) error {
		defer response.Body.Close()
		replies := bufio.NewReader(response.Body)
		for range jobs {
			reply, err := readBatchResult(replies)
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

func encodeBatch(jobs []Job) ([]byte, error) {
	const usualLine = 256
	size := 0
	for _, job := range jobs {
		size += usualLine + len(job.Module)
	}
	body := bytes.NewBuffer(make([]byte, 0, size))
	for _, job := range jobs {
		if err := json.NewEncoder(body).Encode(BatchJob{job, len(job.Module)}); err != nil {
			return nil, err
		}
		body.Write(job.Module)
	}
	return body.Bytes(), nil
}

func readBatchResult(replies *bufio.Reader) (reply BatchResult, err error) {
	line, err := replies.ReadBytes('\n')
	if err != nil {
		return reply, err
	}
	if err := json.Unmarshal(line, &reply); err != nil {
		return reply, err
	}
	reply.Module = make([]byte, max(reply.Size, 0))
	_, err = io.ReadFull(replies, reply.Module)
	return reply, err
}
