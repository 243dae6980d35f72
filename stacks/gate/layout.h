/* Offsets into core.Carrier and stacks.Context. */
#define CARRIER_CURRENT 0
#define CARRIER_ERRNO 8
#define CARRIER_EXCEPTIONS 16
#define CARRIER_HOST 64

#define CONTEXT_SP 0
#define CONTEXT_RESULT 8
#define CONTEXT_CAUGHT 16
#define CONTEXT_UNCAUGHT 24
#define CONTEXT_FLOAT 32
#define CONTEXT_ERRNO 40
#define CONTEXT_LOW 48
#define CONTEXT_HIGH 56
#define CONTEXT_FUNCTION 64
#define CONTEXT_SIZE 72

/* Offsets into the thread-local gate_thread. */
#define THREAD_FAST 0
#define THREAD_CARRIER 8

/* The ops in hot.h, those with a front first, and the one that ends a task's body. */
#define GATE_OP_SPAWN 0
#define GATE_OP_SPAWN_WITH 1
#define GATE_OP_SPAWN_IN_SCOPE 2
#define GATE_OP_SEND 3
#define GATE_OP_RECEIVE 4
#define GATE_OP_LOCK 5
#define GATE_OP_UNLOCK 6
#define GATE_OP_ACQUIRE 7
#define GATE_OP_RELEASE 8
#define GATE_OP_POP_DEADLINE 9
#define GATE_OP_REGISTER 10
#define GATE_FRONTS 11
#define GATE_OP_EXIT 11
#define GATE_OP_YIELD 12
#define GATE_OP_AWAIT 13
#define GATE_OP_PUSH_TIMEOUT 14
#define GATE_OP_CHOOSE 15
#define GATE_OP_SLEEP 16
#define GATE_OP_ROUND 17
#define GATE_OP_SEARCH 18
#define GATE_OP_WAIT_EVENT 19
#define GATE_OP_WAIT_CONDITION 20

#define FRONT_LINK_SIZE 16

/* The core's frame on the thread's stack: six words of arguments, then the gate's own. */
#define CORE_CARRIER 64
#define CORE_FROM 72
#define CORE_SP 80
#define CORE_RETURN 88
#define CORE_FRAME 96
