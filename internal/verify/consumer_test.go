package verify_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestMain lets the test binary stand in for a user's consumer of SQS.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "consume" {
		consumer(os.Args[2:]).run()
	}
	if len(os.Args) > 1 {
		runTool(os.Args[1])
	}
	os.Exit(m.Run())
}

// consumer is a list of habits. With none, it posts each message and deletes it.
type consumer []string

func (c consumer) has(habit string) bool { return slices.Contains(c, habit) }

var remembered, failed = map[string]bool{}, map[string]bool{}

type received struct{ Body, ReceiptHandle string }

func (c consumer) run() {
	switch {
	case os.Getenv("SERVICEBUS_CONNECTION_STRING") != "":
		c.runOnServiceBus()
	case c.has("wrapper"):
		child := exec.Command(os.Args[0], append([]string{"consume"}, c[1:]...)...)
		log.Fatal(child.Run())
	case c.has("own-group"):
		child := exec.Command("setsid", append([]string{"--wait", os.Args[0], "consume"}, c[1:]...)...)
		log.Fatal(child.Run())
	case c.has("listens"):
		stop := make(chan os.Signal, 1)
		signal.Notify(stop, syscall.SIGTERM)
		go func() {
			<-stop
			log.Fatal("heard SIGTERM")
		}()
	case c.has("deaf"):
		signal.Ignore(syscall.SIGTERM)
	case c.has("stray"):
		_, err := http.Get("http://payments.invalid/") //nolint:bodyclose // It is refused.
		log.Println("asked elsewhere:", err)
	}
	c.takeUpHabits()
	log.Println("environment:", os.Environ())
	if c.has("flood") {
		go func() {
			for line := strings.Repeat("x", 999); ; {
				fmt.Println(line)
			}
		}()
	}
	for {
		var reply struct{ Messages []received }
		request := map[string]any{"WaitTimeSeconds": 10, "MaxNumberOfMessages": 10}
		if c.has("release") {
			request["MaxNumberOfMessages"] = 2
		}
		if c.has("timeout") {
			request["WaitTimeSeconds"] = 1
		}
		if c.has("long-lease") {
			request["VisibilityTimeout"] = 6
		}
		c.sqs("ReceiveMessage", request, &reply)
		c.handleBatch(reply.Messages)
	}
}

func (c consumer) handleBatch(batch []received) {
	for _, m := range batch {
		remove := func() { c.sqs("DeleteMessage", map[string]any{"ReceiptHandle": m.ReceiptHandle}, new(any)) }
		if c.has("redo-after-ack") {
			remove = func() { removeOrRedo(m) }
		}
		if c.has("ack-first") {
			remove()
		}
		switch err := c.apply(m.Body); {
		case err == nil || c.has("swallow"):
			if !c.has("ack-first") && !c.has("no-ack") {
				remove()
			}
		case c.has("release"):
			c.sqs("ChangeMessageVisibility", map[string]any{"ReceiptHandle": m.ReceiptHandle, "VisibilityTimeout": 0}, new(any))
			return
		case c.has("back-off"):
			time.Sleep(10 * time.Second)
			return
		case c.has("hang"):
			time.Sleep(time.Hour)
		case !c.has("carry-on"):
			return
		}
	}
}

func (c consumer) apply(body string) error {
	var message struct{ ID, Customer string }
	_ = json.Unmarshal([]byte(body), &message)
	if c.has("slow") {
		time.Sleep(1500 * time.Millisecond)
	}
	if done, err := c.applyOtherwise(message.ID); done {
		return err
	}
	switch {
	case c.has("sqlite"):
		db, _ := sql.Open("sqlite", os.Getenv("DATABASE_PATH")+"?_pragma=busy_timeout(10000)&_pragma=synchronous(0)")
		defer db.Close()
		_, err := db.Exec("INSERT INTO balances VALUES (?, 2.5) ON CONFLICT DO UPDATE SET amount = amount + 2.5", message.ID)
		return err
	case c.has("file"):
		return appendLine(os.Getenv("STATE_DIR")+"/done", "paid "+message.ID)
	case c.has("forward"):
		c.sqs("SendMessage", map[string]any{"QueueUrl": os.Getenv("OUTPUT_QUEUE_URL"), "MessageBody": body}, new(any))
		return nil
	case c.has("memory"):
		if remembered[message.ID] {
			return nil
		}
		remembered[message.ID] = true
	case c.has("anonymous"):
		body = "a payment"
	}
	header := http.Header{}
	if c.has("key") {
		header.Set("Idempotency-Key", message.ID)
	}
	url := os.Getenv("EFFECT_URL")
	if c.has("two-paths") {
		if err := post(url+"/mail", header, []byte(body), new(any)); err != nil {
			return err
		}
	}
	if c.has("varying-path") {
		url += "/" + message.Customer + "/" + os.Getenv("PASSED_TOKEN")
	}
	if failed[message.ID] && c.has("gives-up") {
		return errors.New("it failed before")
	}
	err := post(url, header, []byte(body), new(any))
	failed[message.ID] = err != nil
	return err
}

func (consumer) sqs(action string, request map[string]any, reply any) {
	if request["QueueUrl"] == nil {
		request["QueueUrl"] = os.Getenv("QUEUE_URL")
	}
	body, _ := json.Marshal(request)
	header := http.Header{"X-Amz-Target": {"AmazonSQS." + action}, "Content-Type": {"application/x-amz-json-1.0"}}
	if err := post(os.Getenv("AWS_ENDPOINT_URL_SQS"), header, body, reply); err != nil {
		log.Fatal(err)
	}
}

func post(url string, header http.Header, body []byte, reply any) error {
	request, _ := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(reply)
}
