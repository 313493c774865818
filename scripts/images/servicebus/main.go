// Command servicebus stands in for Microsoft's emulator and its SQL Server in
// tests of the docker runtime. With SQL_SERVER set it is the emulator: it logs
// in to that host, and serves the queues of Config.json from the simulator,
// with the emulator's limits.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/internal/simulator/servicebusapi"
)

func main() {
	password := os.Getenv("MSSQL_SA_PASSWORD")
	if os.Getenv("ACCEPT_EULA") != "Y" || password == "" {
		log.Fatal("ACCEPT_EULA and MSSQL_SA_PASSWORD must be set")
	}
	// It is printed to show that logs are cleared of it.
	log.Printf("the password is %s", password)
	if host := os.Getenv("SQL_SERVER"); host != "" {
		log.Fatal(emulate(host, password))
	}
	time.Sleep(time.Second) // Like SQL Server, it is not ready at once.
	listener, err := net.Listen("tcp", ":1433")
	if err != nil {
		log.Fatal(err)
	}
	log.Print("Recovery is complete.")
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		log.Print("the emulator has logged in")
	})))
}

func emulate(sqlHost, password string) error {
	if err := logIn(sqlHost, password); err != nil {
		return err
	}
	text, err := os.ReadFile("/ServiceBus_Emulator/ConfigFiles/Config.json")
	if err != nil {
		return err
	}
	var config struct {
		UserConfig struct {
			Namespaces [1]struct {
				Queues []struct {
					Name       string
					Properties servicebusapi.Settings
				}
			}
		}
	}
	if err := json.Unmarshal(text, &config); err != nil {
		return err
	}
	model, err := simulator.New(simulator.Options{})
	if err != nil {
		return err
	}
	for _, queue := range config.UserConfig.Namespaces[0].Queues {
		if err := servicebusapi.CreateQueue(model, queue.Name, queue.Properties, servicebusapi.AsEmulator()); err != nil {
			return err
		}
	}
	listener, err := net.Listen("tcp", ":5672") // Every interface of its container.
	if err != nil {
		return err
	}
	return servicebusapi.New(model, servicebusapi.AsEmulator()).Serve(listener)
}

// logIn tries once, so a start before SQL Server is ready fails.
func logIn(host, password string) error {
	response, err := http.Get(fmt.Sprintf("http://sa:%s@%s:1433", password, host))
	if err != nil {
		return err
	}
	response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New("the database has another password")
	}
	return nil
}
