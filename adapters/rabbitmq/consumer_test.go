package rabbitmq

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestEveryEarlierDeliveryCountsOnEveryVersion(t *testing.T) {
	for want, headers := range []amqp.Table{
		nil,
		{"x-delivery-count": int64(1)},
		{"x-acquired-count": int64(2)},
		{"x-delivery-count": int64(1), "x-acquired-count": int64(3)},
	} {
		if got := earlierDeliveries(headers); got != want {
			t.Errorf("%v gives %d, want %d", headers, got, want)
		}
	}
}
