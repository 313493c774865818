package servers

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// dockerContainer is the machine of the docker runtime.
type dockerContainer struct {
	engine engine
	id     string
	spec   Container
	log    *os.File
}

func (c *dockerContainer) Boot(ctx context.Context) (*Life, error) {
	// Attaching first gets all the output of this life, and none of the last.
	output, err := c.engine.ContainerAttach(ctx, c.id, client.ContainerAttachOptions{Stream: true, Stdout: true, Stderr: true})
	if err != nil {
		return nil, err
	}
	// The engine finishes a start that its client abandons, which would leave a
	// container running that we take for stopped.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if _, err := c.engine.ContainerStart(ctx, c.id, client.ContainerStartOptions{}); err != nil {
		output.Close()
		return nil, err
	}
	stopForwarding, err := c.forwardPorts(ctx)
	if err != nil {
		output.Close()
		return nil, errors.Join(err, c.Signal(ctx, Kill))
	}
	life := NewLife(c.log.Name())
	go func() {
		defer output.Close()
		c.copyLog(output.Reader)
		how := c.awaitExit()
		stopForwarding()
		life.End(how)
	}()
	return life, nil
}

// forwardPorts brings the container's ports to our loopback, where the engine
// cannot publish them. Its address may differ in each life.
func (c *dockerContainer) forwardPorts(ctx context.Context) (stop func(), err error) {
	var stops []func()
	stop = func() {
		for _, stop := range stops {
			stop()
		}
	}
	if c.engine.place.network == "" || len(c.spec.Ports) == 0 {
		return stop, nil
	}
	state, err := c.engine.ContainerInspect(ctx, c.id, client.ContainerInspectOptions{})
	if err != nil {
		return nil, err
	}
	at := state.Container.NetworkSettings.Networks[c.engine.place.network]
	if at == nil || !at.IPAddress.IsValid() { // It has ended already, and its life will say how.
		return stop, nil
	}
	for inside, outside := range c.spec.Ports {
		stopOne, err := forward(outside, netip.AddrPortFrom(at.IPAddress, uint16(inside)))
		if err != nil {
			stop()
			return nil, err
		}
		stops = append(stops, stopOne)
	}
	return stop, nil
}

// copyLog writes the container's output to its log, without the secrets, until
// the output ends. It reads on after a failed write, or the server would block.
func (c *dockerContainer) copyLog(multiplexed io.Reader) {
	plain, sink := io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(sink, sink, multiplexed)
		sink.CloseWithError(err)
	}()
	for lines := bufio.NewReader(plain); ; {
		line, err := lines.ReadString('\n')
		for _, secret := range c.spec.Secrets {
			line = strings.ReplaceAll(line, secret, "[secret]")
		}
		_, _ = c.log.WriteString(line)
		if err != nil {
			return
		}
	}
}

// awaitExit waits until the container has stopped, and says how it did.
func (c *dockerContainer) awaitExit() string {
	wait := c.engine.ContainerWait(context.Background(), c.id, client.ContainerWaitOptions{Condition: container.WaitConditionNotRunning})
	select {
	case err := <-wait.Error:
		return err.Error()
	case exit := <-wait.Result:
		how := fmt.Sprint("exit status ", exit.StatusCode)
		if hint, ok := c.spec.ExitHints[exit.StatusCode]; ok {
			how += " (" + hint + ")"
		}
		return how
	}
}

func (c *dockerContainer) Signal(ctx context.Context, s Signal) error {
	var err error
	switch s {
	case Kill:
		_, err = c.engine.ContainerKill(ctx, c.id, client.ContainerKillOptions{Signal: "KILL"})
	case Terminate:
		_, err = c.engine.ContainerKill(ctx, c.id, client.ContainerKillOptions{Signal: cmp.Or(c.spec.StopSignal, "TERM")})
	case Freeze:
		_, err = c.engine.ContainerPause(ctx, c.id, client.ContainerPauseOptions{})
		return err
	case Thaw:
		var state client.ContainerInspectResult
		state, err = c.engine.ContainerInspect(ctx, c.id, client.ContainerInspectOptions{})
		if err == nil && state.Container.State.Paused {
			_, err = c.engine.ContainerUnpause(ctx, c.id, client.ContainerUnpauseOptions{})
		}
	}
	if errdefs.IsConflict(err) { // It has stopped by itself meanwhile.
		return nil
	}
	return err
}
