package agents

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestCtrlCInterruptsASlashCommand(t *testing.T) {
	w := newChatting(t)
	w.script(says("Still here."))
	c := w.window()
	c.enter("/audit --follow")
	c.after("\x03", "chat.opened")
	c.enter("hello", "interrupted")
	c.enter("/EXIT", "Still here.")
	if o := c.Wait(); o.Code != 0 {
		t.Error(o)
	}
}

func TestWhatIsTypedReachesTheModelWhole(t *testing.T) {
	w := newChatting(t)
	goOn := make(chan struct{})
	w.script(func(out http.ResponseWriter, request *http.Request) {
		sendChunk(out, fields{"content": "Thinking"}, nil)
		select {
		case <-goOn:
		case <-request.Context().Done():
		}
		says(" one.")(out, request)
	}, says("Two."), says("Three."))
	long := strings.Repeat("word ", 2000) + "end"
	c := w.window()
	c.enter(long)
	c.after("see \x1b[200~first\r"+long+"\rlast\x1b[201~\r", "Thinking")
	close(goOn)
	c.enter(`abc\`, "Two.")
	c.after("\x03def\r", ". ")
	c.leave("Three.")
	requests, _ := w.heard()
	for i, want := range []string{long, "see first\n" + long + "\nlast", "def"} {
		if got := requests[i].last(); got != want {
			t.Errorf("prompt %d has %d bytes, not %d: %.40q", i, len(got), len(want), got)
		}
	}
}

func TestTheChatFollowsItsTerminalAndItsShell(t *testing.T) {
	w := newChatting(t)
	w.script(stalls("Thinking"))
	terminal := w.console()
	const shell = `parallax -C project chat; echo "stopped $?"; stty -a; fg; echo "stopped $?"; fg`
	c := chatWindow{terminal, w.Start(w.Scratch, "sh", "-c", `exec setsid -wc bash -mc "$1" <"$0" >"$0" 2>&1`, terminal.path, shell), w}
	c.after("日本語日本語", "\x1b[?2004h", "> ")
	c.after("", "日本語日本語")
	w.Check(unix.IoctlSetWinsize(int(c.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 10}))
	c.after("\x1a", "> 日本語\r\r\n日本語")
	c.after("\r", "stopped 148", " icanon", "> 日本語")
	c.after("\x1a", "Thinking")
	c.after("\x03", "stopped 148", "\x1b[?2004h")
	c.leave("interrupted")
	requests, _ := w.heard()
	w.contains(requests[0].last(), "日本語日本語")
}

func TestTheRequestsOfTheProxyAreAskedInline(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, "served") }))
	defer site.Close()
	w := newChatting(t)
	w.Sh("echo key > id_rsa")
	w.setPolicy("allow: [{path: id_rsa}]")
	port := fmt.Sprint(site.Listener.Addr().(*net.TCPAddr).Port)
	w.Write("get", `curl -sf --noproxy "" http://${1-127.0.0.1}:`+port+" || echo refused") // connections to one host would share a question
	w.script(
		calls("read_file", fields{"path": "id_rsa"}), runs("sh get & sh get localhost; wait"), runs("sh get"),
		runs("(until test -e now; do sleep 0.1; done; sh get > late) &"), says("Done."),
	)
	c := w.window("--allow-host", "127.0.0.1:"+port, "--allow-host", "localhost:"+port)
	c.enter("fetch it")
	c.after("y\n", "flow-restricted-network", "CONNECT", "Approve?")
	c.after("n\n", "CONNECT", "Approve?")
	c.after("", "* run_command sh get", "Approve?")
	w.Run("approve", strings.Fields(w.Run("approvals"))[0])
	c.after("", "no longer waits", "Done.", "> ")
	w.Write("now", "")
	c.after("y\n", "CONNECT", "Approve?")
	w.eventually("the answer to a request at the prompt", func() bool { return w.Sh("cat late") == "served" })
	c.leave()
	results := w.results()
	w.contains(results[1], "served", "refused")
	w.contains(results[2], "served")
}
