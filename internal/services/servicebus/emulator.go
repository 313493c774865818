package servicebus

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/servicebus"
	"github.com/oncecheck/oncecheck/internal/servers"
)

const (
	// A user has seen 2.0.0 pass its health check while every send hung.
	emulatorVersion  = "1.1.2"
	emulatorImage    = "mcr.microsoft.com/azure-messaging/servicebus-emulator:" + emulatorVersion
	emulatorSQLImage = "mcr.microsoft.com/mssql/server:2022-CU14-ubuntu-22.04"

	emulatorPort       = 5672
	emulatorConfigPath = "/ServiceBus_Emulator/ConfigFiles/Config.json"
	emulatorSQLHost    = "sql"

	// Only the user can accept these licences, each by setting its variable to Y.
	emulatorLicenceVariable = "ONCECHECK_ACCEPT_SERVICEBUS_EMULATOR_EULA"
	sqlLicenceVariable      = "ONCECHECK_ACCEPT_SQL_SERVER_EULA"
	sqlImageVariable        = "ONCECHECK_SERVICEBUS_SQL_IMAGE"
)

// emulatorLimits returns the published ones.
func emulatorLimits(servers.Spec) servers.Limits {
	return servers.Limits{Of: "Microsoft's emulator", Connections: 10, MinLease: 5 * time.Second, MaxDeliveries: 10}
}

// serviceBusEmulator offers Microsoft's emulator, once its licences are accepted.
func serviceBusEmulator() servers.Offer {
	o := servers.InDocker("emulator", emulatorImage, startEmulator)
	checkImage, findEngine := o.Check, o.Find
	o.Check = func(spec servers.Spec) error { return cmp.Or(checkImage(spec), checkEmulatorLimits(spec)) }
	o.Find = func(ctx context.Context) (string, error) {
		if !acceptedByUser(emulatorLicenceVariable) || !acceptedByUser(sqlLicenceVariable) {
			return "", errors.New("the emulator and its SQL Server each have a licence from Microsoft; read them (see docs/servicebus.md), " +
				"and to accept them set " + emulatorLicenceVariable + "=Y and " + sqlLicenceVariable + "=Y")
		}
		if os.Getenv(sqlImageVariable) != "" {
			return findEngine(ctx)
		}
		return servers.FindAMD64Engine(ctx, "the emulator's SQL Server has an image for amd64 only; "+
			"if the engine emulates that, as with Rosetta, set "+sqlImageVariable+"="+emulatorSQLImage)
	}
	o.Provisioned, o.Limits = true, emulatorLimits
	return o
}

func acceptedByUser(variable string) bool { return strings.EqualFold(os.Getenv(variable), "Y") }

func checkEmulatorLimits(spec servers.Spec) error {
	const instead = "; the builtin runtime has no such limit"
	most := emulatorLimits(spec)
	switch q, resolved := spec.Queue.Connector.(servicebus.Queue); {
	case spec.Connections > most.Connections:
		return servers.BadSpec("runtime", "the run needs %d connections, and %s allows %d"+instead, spec.Connections, most.Of, most.Connections)
	case resolved && q.Lease < most.MinLease:
		return servers.BadSpec("queue.lease", "%s takes %v or more, not %v"+instead, most.Of, most.MinLease, q.Lease)
	case q.MaxDeliveries > most.MaxDeliveries:
		return servers.BadSpec("queue.max_deliveries", "%s takes 1 to %d, not %d"+instead, most.Of, most.MaxDeliveries, q.MaxDeliveries)
	}
	return nil
}

func startEmulator(ctx context.Context, l *servers.Launch, image string) (servers.Identity, error) {
	config, err := emulatorConfig(append([]adapters.Queue{l.Spec.Queue}, l.Spec.MoreQueues...)...)
	if err != nil {
		return servers.Identity{}, err
	}
	addrs, err := l.ReservePorts(1)
	if err != nil {
		return servers.Identity{}, err
	}
	at := servers.LocalEndpoint("amqp", addrs[0])
	at.Provisioned = true
	// SQL Server wants three kinds of character; the random part has two at most.
	password := rand.Text() + "-a1"

	id := servers.Identity{Name: "Azure Service Bus emulator", Version: emulatorVersion}
	if image != emulatorImage {
		id.Version = servers.UnknownVersion
	}
	return id, l.StartContainers(ctx,
		servers.Container{
			Name:    emulatorSQLHost,
			Image:   cmp.Or(os.Getenv(sqlImageVariable), emulatorSQLImage),
			Env:     map[string]string{"ACCEPT_EULA": "Y", "MSSQL_SA_PASSWORD": password},
			Secrets: []string{password},
			// The emulator would wait for only about 90 s, and then claim to be out of memory.
			ReadyText: "Recovery is complete.",
		},
		servers.Container{
			Name:     servers.FirstNode,
			Image:    image,
			Env:      map[string]string{"ACCEPT_EULA": "Y", "MSSQL_SA_PASSWORD": password, "SQL_SERVER": emulatorSQLHost},
			Secrets:  []string{password},
			Files:    map[string][]byte{emulatorConfigPath: config},
			Ports:    map[int]netip.AddrPort{emulatorPort: addrs[0]},
			Endpoint: at,
		},
	)
}

// emulatorConfig returns a Config.json with the run's queues and the probe's.
func emulatorConfig(own ...adapters.Queue) ([]byte, error) {
	probe, err := servicebus.Adapter{}.Resolve(servers.ProbeQueueName, nil)
	if err != nil {
		return nil, fmt.Errorf("the probe's queue: %w", err)
	}
	type object = map[string]any
	var queues []object
	for _, queue := range append(own, probe) {
		p := servicebus.Properties(queue.Connector.(servicebus.Queue))
		queues = append(queues, object{"Name": queue.Name, "Properties": object{
			"LockDuration":                        p.LockDuration,
			"MaxDeliveryCount":                    p.MaxDeliveryCount,
			"RequiresSession":                     p.RequiresSession,
			"RequiresDuplicateDetection":          p.RequiresDuplicateDetection,
			"DuplicateDetectionHistoryTimeWindow": p.DuplicateDetectionHistoryTimeWindow,
			"DeadLetteringOnMessageExpiration":    p.DeadLetteringOnMessageExpiration,
			"DefaultMessageTimeToLive":            "PT1H", // the longest that it allows
		}})
	}
	return json.MarshalIndent(object{"UserConfig": object{
		"Namespaces": []object{{"Name": "sbemulatorns", "Queues": queues, "Topics": []object{}}},
		"Logging":    object{"Type": "Console"},
	}}, "", "  ")
}
