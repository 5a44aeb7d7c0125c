//go:build live

package web_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/websocket"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

// This file drives a browser by WebDriver BiDi, which Firefox speaks itself and Chromium through chromedriver.

type object = map[string]any

// A session is one running browser. All the tests share it, since it is slow to start.
type session struct {
	process *exec.Cmd
	home    string
	conn    *websocket.Conn
	sent    int
	console []string
}

// patience is for a starved machine: a passing test waits only as long as it must.
const patience, startup = 30 * time.Second, 3 * time.Minute

var (
	engines  = []string{"chromium", "firefox-esr"}
	sessions = map[string]func() (*session, error){}
)

func TestMain(m *testing.M) {
	defer func() {
		for _, started := range sessions {
			if s, err := started(); err == nil {
				s.close()
			}
		}
	}()
	m.Run()
}

func sessionOf(t *testing.T, engine string) *session {
	path := testenv.Program(t, engine)
	if sessions[engine] == nil {
		if engine == "chromium" {
			testenv.Program(t, "chromedriver")
		}
		sessions[engine] = sync.OnceValues(func() (*session, error) { return startSession(engine, path) })
	}
	s, err := sessions[engine]()
	if err != nil {
		t.Fatalf("starting %s: %v", engine, err)
	}
	return s
}

const origin = "http://127.0.0.1"

var listening = regexp.MustCompile(`(?:successfully on port |BiDi listening on ws://127.0.0.1:)(\d+)`)

// Neither browser may look a name up or use a proxy, so neither reaches beyond this machine.
const firefoxPreferences = `user_pref("network.dns.disabled", true); user_pref("network.proxy.type", 0); user_pref("fission.autostart", false);`

var chromiumFlags = []string{
	"--headless", "--disable-gpu", "--disable-component-update", "--disable-dev-shm-usage", "--no-proxy-server",
	"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
}

func startSession(engine, path string) (_ *session, err error) {
	s, capabilities := new(session), object{}
	if s.home, err = os.MkdirTemp("", "lagwhy-browser"); err != nil {
		return nil, err
	}
	if engine == "chromium" {
		flags := append([]string{"--user-data-dir=" + s.home}, chromiumFlags...)
		if os.Geteuid() == 0 {
			flags = append(flags, "--no-sandbox")
		}
		s.process = exec.Command("chromedriver", "--port=0", "--allowed-origins="+origin)
		capabilities["goog:chromeOptions"] = object{"binary": path, "args": flags, "browserStartupTimeout": startup.Milliseconds()}
	} else {
		s.process = exec.Command(path, "--headless", "--profile", s.home, "--remote-debugging-port=0", "--remote-allow-origins="+origin)
		s.process.Env = append(os.Environ(), "HOME="+s.home)
		err = os.WriteFile(filepath.Join(s.home, "user.js"), []byte(firefoxPreferences), 0o600)
	}
	out, noPipe := s.process.StdoutPipe()
	s.process.Stderr = s.process.Stdout
	if err := errors.Join(err, noPipe, s.process.Start()); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	var said []byte
	for lines := bufio.NewScanner(out); !listening.Match(said); said = fmt.Appendln(said, lines.Text()) {
		if !lines.Scan() {
			return nil, fmt.Errorf("it named no port:\n%s", said)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, out) }()
	if s.conn, err = websocket.Dial(fmt.Sprintf("ws://127.0.0.1:%s/session", listening.FindSubmatch(said)[1]), "", origin); err != nil {
		return nil, err
	}
	const tellViolations = `() => addEventListener('securitypolicyviolation', event => console.error('refused', event.violatedDirective, event.blockedURI))`
	if err := s.call("session.new", object{"capabilities": object{"alwaysMatch": capabilities}}, nil); err != nil {
		return nil, err
	}
	return s, errors.Join(
		s.call("session.subscribe", object{"events": []string{"log.entryAdded"}}, nil),
		s.call("script.addPreloadScript", object{"functionDeclaration": tellViolations}, nil))
}

// call sends a command and reads its result, and collects what the console says meanwhile.
func (s *session) call(method string, params object, result any) error {
	s.sent++
	if err := errors.Join(s.conn.SetDeadline(time.Now().Add(startup)), websocket.JSON.Send(s.conn, object{"id": s.sent, "method": method, "params": params})); err != nil {
		return err
	}
	for {
		var message struct {
			ID                     int
			Method, Error, Message string
			Params                 struct{ Text string }
			Result                 json.RawMessage
		}
		switch err := websocket.JSON.Receive(s.conn, &message); {
		case err != nil:
			return fmt.Errorf("%s: %w", method, err)
		case message.Method == "log.entryAdded":
			s.console = append(s.console, message.Params.Text)
		case message.ID != s.sent:
		case message.Error != "":
			return fmt.Errorf("%s: %s: %s", method, message.Error, message.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(message.Result, result)
		}
	}
}

func (s *session) close() {
	if s.conn != nil {
		_ = s.call("browser.close", object{}, nil)
	}
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
	_ = os.RemoveAll(s.home)
}
