package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strings"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
)

// viewEach returns the peak memory of lagwhy view after it has shown the findings and the timeline of each of n instances.
func viewEach(lagwhy, folder string, n int) (peak int64, err error) {
	cmd := exec.Command(lagwhy, "view", "--no-open", folder)
	out, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return 0, err
	}
	defer func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		peak = measure.Of(cmd.ProcessState).PeakRSS
	}()
	url, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		return 0, fmt.Errorf("lagwhy view printed no URL: %w", err)
	}
	for i := range n {
		api := fmt.Sprintf("%sinstances/%d/api/", strings.TrimSpace(url), i+1)
		if err := errors.Join(ask(api+"summary"), ask(api+"zoom?width=1200")); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

func ask(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var reply struct{ Error string }
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return fmt.Errorf("%s: %w", url, err)
	} else if reply.Error != "" {
		return fmt.Errorf("%s: %s", url, reply.Error)
	}
	return nil
}
