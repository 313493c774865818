package verify_test

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// takeUpHabits starts what the test consumer does beside its messages.
func (c consumer) takeUpHabits() {
	if c.has("no-keep-alive") {
		http.DefaultClient.Transport = &http.Transport{DialContext: (&net.Dialer{KeepAlive: -1}).DialContext}
	}
	if c.has("timeout") {
		http.DefaultClient.Timeout = 3 * time.Second
	}
	if c.has("alone") && os.Getenv("INSTANCE") != "c1" {
		log.Fatal("the port is taken")
	}
	if c.has("migrates") {
		db, _ := sql.Open("sqlite", os.Getenv("DATABASE_PATH")+"?_pragma=busy_timeout(100)")
		if _, err := db.Exec("BEGIN IMMEDIATE; COMMIT"); err != nil {
			log.Fatal(err)
		}
	}
	if c.has("jobs") {
		go c.workOffJobs()
	}
	if c.has("second-is-idle") && os.Getenv("INSTANCE") == "c2" {
		for {
			c.sqs("ReceiveMessage", map[string]any{"WaitTimeSeconds": 1}, new(any))
			time.Sleep(500 * time.Millisecond)
		}
	}
	if address := os.Getenv("TELEMETRY"); address != "" {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
		}
	}
}

// applyOtherwise does a message's work, if a habit has a way of its own.
func (c consumer) applyOtherwise(id string) (done bool, _ error) {
	switch {
	case c.has("retry-too"):
		pay := func(key string) error {
			return post(os.Getenv("EFFECT_URL"), http.Header{"Idempotency-Key": {key}}, fmt.Appendf(nil, `{"id": %q}`, id), new(any))
		}
		err := pay(id)
		if err != nil {
			time.AfterFunc(15*time.Second, func() { _ = pay(id + "-again") })
		}
		return true, err
	case c.has("jobs"), c.has("jobs-for-a-relay"):
		return true, os.WriteFile(filepath.Join(os.Getenv("STATE_DIR"), id+".job"), nil, 0o600)
	case c.has("outside"):
		return true, appendLine(os.Getenv("OUTSIDE"), id)
	case c.has("migrates"):
		db, _ := sql.Open("sqlite", os.Getenv("DATABASE_PATH")+"?_pragma=busy_timeout(10000)&_pragma=synchronous(0)")
		defer db.Close()
		_, err := db.Exec("INSERT OR IGNORE INTO payments VALUES (?)", id)
		return true, err
	case c.has("sqlite-mark-first"):
		db, _ := sql.Open("sqlite", os.Getenv("DATABASE_PATH")+"?_pragma=busy_timeout(10000)&_pragma=synchronous(0)")
		defer db.Close()
		marked, err := db.Exec("INSERT OR IGNORE INTO inbox VALUES (?)", id)
		if err == nil {
			if n, _ := marked.RowsAffected(); n > 0 {
				_, err = db.Exec("INSERT INTO payments VALUES (?)", id)
			}
		}
		return true, err
	case c.has("store-mark-first"):
		answer, err := askStore("MARK " + id)
		if err == nil && answer == "new" {
			_, err = askStore("PAY " + id)
		}
		return true, err
	case c.has("store-at-once"):
		_, err := askStore("BOTH " + id)
		return true, err
	}
	return false, nil
}

// removeOrRedo deletes a message, and does its work again later if that fails.
func removeOrRedo(m received) {
	header := http.Header{"X-Amz-Target": {"AmazonSQS.DeleteMessage"}, "Content-Type": {"application/x-amz-json-1.0"}}
	request, _ := json.Marshal(map[string]string{"QueueUrl": os.Getenv("QUEUE_URL"), "ReceiptHandle": m.ReceiptHandle})
	if post(os.Getenv("AWS_ENDPOINT_URL_SQS"), header, request, new(any)) != nil {
		time.AfterFunc(15*time.Second, func() { _ = consumer{}.apply(m.Body) })
	}
}

func appendLine(path, line string) error {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = fmt.Fprintln(file, line)
	return err
}

// workOffJobs retries a failed job later than a case is watched as a rule.
func (c consumer) workOffJobs() {
	const pause = 6 * time.Second
	for due := map[string]time.Time{}; ; time.Sleep(20 * time.Millisecond) {
		jobs, _ := filepath.Glob(filepath.Join(os.Getenv("STATE_DIR"), "*.job"))
		for _, job := range jobs {
			id := strings.TrimSuffix(filepath.Base(job), ".job")
			key := id
			if at, failed := due[job]; time.Now().Before(at) {
				continue
			} else if failed && c.has("new-key") {
				key += "-again"
			}
			body, _ := json.Marshal(map[string]string{"id": id})
			if post(os.Getenv("EFFECT_URL"), http.Header{"Idempotency-Key": {key}}, body, new(any)) != nil || os.Remove(job) != nil {
				due[job] = time.Now().Add(pause)
			}
		}
	}
}

// serveStore answers lines: MARK says whether an id is new, PAY lists it, BOTH does
// the two at once, and LIST gives the list.
func serveStore(listener net.Listener) {
	var mu sync.Mutex
	marked, paid := map[string]bool{}, ""
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		go func() {
			defer conn.Close()
			var command, id string
			if _, err := fmt.Fscanln(conn, &command, &id); err != nil {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			answer := map[bool]string{false: "new", true: "seen"}[marked[id]]
			if command == "PAY" || command == "BOTH" && !marked[id] {
				paid += id + " "
			}
			if marked[id] = true; command == "LIST" {
				answer = paid
			}
			fmt.Fprintln(conn, answer)
		}()
	}
}

func askStore(line string) (string, error) {
	conn, err := net.Dial("tcp", os.Getenv("LEDGER_ADDRESS"))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	fmt.Fprintln(conn, line)
	answer, err := bufio.NewReader(conn).ReadString('\n')
	return strings.TrimSpace(answer), err
}

// runTool lets the test binary stand in for a store and its command-line client.
func runTool(name string) {
	switch name {
	case "serve-store":
		listener, err := net.Listen("tcp", os.Getenv("LEDGER_ADDRESS"))
		if err != nil {
			log.Fatal(err)
		}
		serveStore(listener)
	case "relay":
		consumer{}.workOffJobs()
	case "list-store":
		answer, err := askStore("LIST all")
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(strings.ReplaceAll(answer, " ", "\n"))
		os.Exit(0)
	}
}
