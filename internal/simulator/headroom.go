package simulator

import "sync"

// makeHeadroom keeps a block that is never touched, so it takes no real memory.
// The SDKs and the simulator make much garbage and keep little, and on so small
// a heap the collector would take a third of the processor time.
var makeHeadroom = sync.OnceValue(func() []byte { return make([]byte, 32<<20) })
