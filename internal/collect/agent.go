package collect

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// holdAgent reads what the agent knows, and keeps its sampling on until the collection closes.
func (c *collection) holdAgent() error {
	if err := c.describeFromAgent(); err != nil {
		return err
	}
	response, err := c.requestCapture()
	if err != nil {
		// Without a capture of our own, the agent is one more set of pprof endpoints.
		c.offer.agent = false
		c.miss("runtime metrics", capture.Metrics, err)
		return nil
	}
	c.background.Go(func() {
		defer response.Body.Close()
		for events := bufio.NewScanner(response.Body); events.Scan(); {
			if events.Text() == "exiting" {
				c.ending(errExiting)
			}
		}
		c.lost(c.Target.connectionFailure(errGone))
	})
	return nil
}

// requestCapture allows a moment for the agent to notice that the last client has gone.
func (c *collection) requestCapture() (*http.Response, error) {
	patience, cancel := context.WithTimeout(c.running, time.Second)
	defer cancel()
	for {
		response, err := c.Target.Request(c.usable, http.MethodPost, "../lagwhy/capture")
		if err == nil || !sleep(patience, 50*time.Millisecond) {
			return response, err
		}
	}
}

func (c *collection) describeFromAgent() error {
	data, _, err := c.Target.fetch(c.running, http.MethodGet, "../lagwhy/info")
	if err != nil {
		return err
	}
	var info struct {
		capture.Process
		Name string `json:"name"`
	}
	if err := json.Unmarshal(data, &info); err != nil {
		return c.Target.contentFailure("../lagwhy/info", "the agent's description", data)
	}
	c.capture.Name, c.capture.Process = programName(info.Name), info.Process
	return nil
}
