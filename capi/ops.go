// Command capi is the library: the op table, and in C the veneers and the process glue.
package main

// #include "ops.h"
import "C"

import (
	"ferntask/core"
	"ferntask/internal/sys"
)

type carrier = core.Carrier

// Each op takes the carrier and up to five words, and returns the fiber to resume.
var ops = [C.OP_COUNT]any{
	C.OP_EXIT:            (*carrier).Exit,
	C.OP_INIT:            initialise,
	C.OP_ATTACH:          (*carrier).Attach,
	C.OP_DETACH:          (*carrier).Detach,
	C.OP_SERVE:           (*carrier).Serve,
	C.OP_LEAVE:           (*carrier).Leave,
	C.OP_REPORT_OVERFLOW: (*carrier).ReportOverflow,
	C.OP_SET_CARRIERS:    (*carrier).SetCarriers,
	C.OP_CARRIERS:        (*carrier).Carriers,
	C.OP_SHUTDOWN:        (*carrier).Shutdown,
	C.OP_READ_COUNTERS:   (*carrier).ReadCounters,

	C.OP_BEFORE_FORK:          (*carrier).BeforeFork,
	C.OP_AFTER_FORK_IN_PARENT: (*carrier).AfterForkInParent,
	C.OP_AFTER_FORK_IN_CHILD:  (*carrier).AfterForkInChild,

	C.OP_SPAWN:            (*carrier).Spawn,
	C.OP_SPAWN_WITH:       (*carrier).SpawnWith,
	C.OP_AWAIT:            (*carrier).Await,
	C.OP_WAIT_DONE:        (*carrier).WaitDone,
	C.OP_DETACH_TASK:      (*carrier).DetachTask,
	C.OP_CANCEL:           (*carrier).Cancel,
	C.OP_YIELD:            (*carrier).Yield,
	C.OP_SLEEP:            (*carrier).Sleep,
	C.OP_INTERRUPTED:      (*carrier).Interrupted,
	C.OP_THROW:            (*carrier).Throw,
	C.OP_BLOCKING:         (*carrier).Blocking,
	C.OP_SPAWN_BLOCKING:   (*carrier).SpawnBlocking,
	C.OP_NEW_LOCAL:        (*carrier).NewLocal,
	C.OP_FREE_LOCAL:       (*carrier).FreeLocal,
	C.OP_SET_LOCAL:        (*carrier).SetLocal,
	C.OP_PUSH_DEADLINE:    (*carrier).PushDeadline,
	C.OP_PUSH_TIMEOUT:     (*carrier).PushTimeout,
	C.OP_POP_DEADLINE:     (*carrier).PopDeadline,
	C.OP_DEADLINE:         (*carrier).Deadline,
	C.OP_PUSH_SHIELD:      (*carrier).PushShield,
	C.OP_POP_SHIELD:       (*carrier).PopShield,
	C.OP_OPEN_SCOPE:       (*carrier).OpenScope,
	C.OP_SPAWN_IN_SCOPE:   (*carrier).SpawnInScope,
	C.OP_CANCEL_SCOPE:     (*carrier).CancelScope,
	C.OP_CLOSE_SCOPE:      (*carrier).CloseScope,
	C.OP_REPORT_CAUGHT:    (*carrier).ReportCaught,
	C.OP_CHOOSE:           (*carrier).Choose,
	C.OP_TRY_CHOOSE:       (*carrier).TryChoose,
	C.OP_RACE:             (*carrier).Race,
	C.OP_NEW_CHANNEL:      (*carrier).NewChannel,
	C.OP_SEND:             (*carrier).Send,
	C.OP_RECEIVE:          (*carrier).Receive,
	C.OP_SEND_MANY:        (*carrier).SendMany,
	C.OP_RECEIVE_MANY:     (*carrier).ReceiveMany,
	C.OP_TRY_SEND:         (*carrier).TrySend,
	C.OP_TRY_RECEIVE:      (*carrier).TryReceive,
	C.OP_CHANNEL_LENGTH:   (*carrier).ChannelLength,
	C.OP_CLOSE_CHANNEL:    (*carrier).CloseChannel,
	C.OP_NEW_MUTEX:        (*carrier).NewMutex,
	C.OP_LOCK:             (*carrier).Lock,
	C.OP_TRY_LOCK:         (*carrier).TryLock,
	C.OP_UNLOCK:           (*carrier).Unlock,
	C.OP_FREE_MUTEX:       (*carrier).FreeMutex,
	C.OP_NEW_SEMAPHORE:    (*carrier).NewSemaphore,
	C.OP_ACQUIRE:          (*carrier).Acquire,
	C.OP_TRY_ACQUIRE:      (*carrier).TryAcquire,
	C.OP_RELEASE:          (*carrier).Release,
	C.OP_FREE_SEMAPHORE:   (*carrier).FreeSemaphore,
	C.OP_NEW_EVENT:        (*carrier).NewEvent,
	C.OP_WAIT_EVENT:       (*carrier).WaitEvent,
	C.OP_SET_EVENT:        (*carrier).SetEvent,
	C.OP_FREE_EVENT:       (*carrier).FreeEvent,
	C.OP_NEW_CONDITION:    (*carrier).NewCondition,
	C.OP_WAIT_CONDITION:   (*carrier).WaitCondition,
	C.OP_SIGNAL:           (*carrier).Signal,
	C.OP_FREE_CONDITION:   (*carrier).FreeCondition,
	C.OP_OPEN_SOCKET:      (*carrier).OpenSocket,
	C.OP_LOOK_UP:          (*carrier).LookUp,
	C.OP_ADOPT:            (*carrier).Adopt,
	C.OP_ACCEPT:           (*carrier).Accept,
	C.OP_READ:             (*carrier).Read,
	C.OP_TRY_READ:         (*carrier).TryRead,
	C.OP_WRITE:            (*carrier).Write,
	C.OP_TRY_WRITE:        (*carrier).TryWrite,
	C.OP_WRITE_SLICES:     (*carrier).WriteSlices,
	C.OP_SHUT_DOWN_SOCKET: (*carrier).ShutDownSocket,
	C.OP_SOCKET_ADDRESS:   (*carrier).SocketAddress,
	C.OP_SOCKET_FD:        (*carrier).SocketFD,
	C.OP_CLOSE_SOCKET:     (*carrier).CloseSocket,
	C.OP_WAIT_FD:          (*carrier).WaitFD,
	C.OP_CALL_FILE:        (*carrier).CallFile,
	C.OP_OPEN_SIGNALS:     (*carrier).OpenSignals,
	C.OP_LOOP_FD:          (*carrier).LoopFD,
	C.OP_TURN_LOOP:        (*carrier).TurnLoop,
	C.OP_LEAVE_LOOP:       (*carrier).LeaveLoop,
	C.OP_NEXT_ERRAND:      (*carrier).NextErrand,
	C.OP_IS_ALIVE:         (*carrier).IsAlive,
	C.OP_THROWN_MESSAGE:   (*carrier).ThrownMessage,
	C.OP_THROWN_NEXT:      (*carrier).ThrownNext,
	C.OP_GET_LOCAL:        (*carrier).GetLocal,
	C.OP_EVENT_IS_SET:     (*carrier).EventIsSet,
}

func initialise(standIn *carrier, glue *sys.Glue) *core.Fiber {
	sys.C = *glue
	return standIn.Current
}

func main() {}
