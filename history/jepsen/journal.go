package jepsen

import (
	"encoding/binary"
	"iter"
	"time"

	"github.com/oncecheck/oncecheck/history"
)

// opCode and phaseCode index ops and phases.
type (
	opCode    uint8
	phaseCode uint8
)

const (
	opSend opCode = iota
	opReceive
	opDeliver
	opInject
	opDrain
	opEnd
)

const (
	instant phaseCode = iota
	started
	succeeded
	failed
	unknown
)

var (
	ops    = [...]history.Op{history.Send, history.Receive, history.Deliver, history.Inject, history.Drain, history.End}
	phases = [...]history.Phase{"", history.Start, history.OK, history.Fail, history.Unknown}
)

// record is an event with numbers in place of its strings.
type record struct {
	time    time.Duration
	op      opCode
	phase   phaseCode
	process int
	// subject is the id of a message or, for opInject, of a fault.
	subject int
	attempt int
}

// journal packs records into about eight bytes each, so that the EDN is parsed
// only once however often the history is scanned. It grows by blocks, since
// growing one slice would briefly need twice the memory.
type journal struct {
	blocks [][]byte
	last   time.Duration
}

const (
	blockSize = 64 << 10
	maxRecord = 1 + 4*binary.MaxVarintLen64
)

// add appends a record, whose time must not be before the last one's.
func (j *journal) add(r record) {
	if n := len(j.blocks); n == 0 || len(j.blocks[n-1]) > blockSize-maxRecord {
		j.blocks = append(j.blocks, make([]byte, 0, blockSize))
	}
	block := &j.blocks[len(j.blocks)-1]
	b := append(*block, byte(r.op)<<4|byte(r.phase))
	b = binary.AppendUvarint(b, uint64(r.time-j.last))
	b = binary.AppendUvarint(b, uint64(r.process))
	b = binary.AppendUvarint(b, uint64(r.subject))
	if r.op == opSend {
		b = binary.AppendUvarint(b, uint64(r.attempt))
	}
	*block, j.last = b, r.time
}

func (j *journal) all() iter.Seq[*record] {
	return func(yield func(*record) bool) {
		var r record
		for _, block := range j.blocks {
			for b := unpacker(block); len(b) > 0; {
				r.op, r.phase = opCode(b[0]>>4), phaseCode(b[0]&0xf)
				b = b[1:]
				r.time += time.Duration(b.number())
				r.process, r.subject, r.attempt = int(b.number()), int(b.number()), 0
				if r.op == opSend {
					r.attempt = int(b.number())
				}
				if !yield(&r) {
					return
				}
			}
		}
	}
}

type unpacker []byte

func (u *unpacker) number() uint64 {
	value, n := binary.Uvarint(*u)
	*u = (*u)[n:]
	return value
}
