/* Offsets into core.Carrier and stacks.Context. */
#define CARRIER_CURRENT 0
#define CARRIER_ERRNO 8
#define CARRIER_EXCEPTIONS 16
#define CARRIER_HOST 64

#define CONTEXT_SP 0
#define CONTEXT_RESULT 8
#define CONTEXT_CAUGHT 16
#define CONTEXT_UNCAUGHT 24
#define CONTEXT_ERRNO 28
#define CONTEXT_FLOAT 32
#define CONTEXT_LOW 40
#define CONTEXT_SIZE 56

/* Offsets into the thread-local gate_thread. */
#define THREAD_FAST 0
#define THREAD_CARRIER 8

/* The op that ends a task's body. */
#define GATE_OP_EXIT 0

/* The core's frame on the thread's stack: six words of arguments, then the gate's own. */
#define CORE_CARRIER 64
#define CORE_FROM 72
#define CORE_SP 80
#define CORE_FRAME 96
