#include "glue.h"

fern_mutex fern_mutex_new(void) { return (fern_mutex){gate(OP_NEW_MUTEX)}; }
fern_status fern_mutex_try_lock(fern_mutex mutex) { return gate(OP_TRY_LOCK, mutex); }
fern_status fern_mutex_free(fern_mutex mutex) { return gate(OP_FREE_MUTEX, mutex); }

fern_semaphore fern_semaphore_new(size_t permits) { return (fern_semaphore){gate(OP_NEW_SEMAPHORE, permits)}; }
fern_status fern_semaphore_try_acquire(fern_semaphore semaphore) { return gate(OP_TRY_ACQUIRE, semaphore); }
fern_status fern_semaphore_free(fern_semaphore semaphore) { return gate(OP_FREE_SEMAPHORE, semaphore); }

fern_event fern_event_new(void) { return (fern_event){gate(OP_NEW_EVENT)}; }
fern_status fern_event_set(fern_event event) { return gate(OP_SET_EVENT, event, true); }
fern_status fern_event_clear(fern_event event) { return gate(OP_SET_EVENT, event, false); }
bool fern_event_is_set(fern_event event) { return gate(OP_EVENT_IS_SET, event); }
fern_status fern_event_free(fern_event event) { return gate(OP_FREE_EVENT, event); }

fern_condition fern_condition_new(void) { return (fern_condition){gate(OP_NEW_CONDITION)}; }
fern_status fern_condition_signal(fern_condition condition) { return gate(OP_SIGNAL, condition, false); }
fern_status fern_condition_broadcast(fern_condition condition) { return gate(OP_SIGNAL, condition, true); }
fern_status fern_condition_free(fern_condition condition) { return gate(OP_FREE_CONDITION, condition); }
