/* The calls that enter the gate with no veneer: name, op, number of arguments. Fronts go in order of op. */
front_gate fern_spawn, GATE_OP_SPAWN, 2
front_gate fern_spawn_with, GATE_OP_SPAWN_WITH, 3
front_gate fern_scope_spawn, GATE_OP_SPAWN_IN_SCOPE, 3
front_gate fern_channel_send, GATE_OP_SEND, 2
front_gate fern_channel_receive, GATE_OP_RECEIVE, 2
front_gate fern_mutex_lock, GATE_OP_LOCK, 1
front_gate fern_mutex_unlock, GATE_OP_UNLOCK, 1
front_gate fern_semaphore_acquire, GATE_OP_ACQUIRE, 1
front_gate fern_semaphore_release, GATE_OP_RELEASE, 1
front_gate fern_deadline_pop, GATE_OP_POP_DEADLINE, 0
front_gate fern_reactor_register, GATE_OP_REGISTER, 2

hot_gate fern_yield, GATE_OP_YIELD, 0, switches=1
hot_gate fern_timeout_push, GATE_OP_PUSH_TIMEOUT, 1
hot_gate fern_choose, GATE_OP_CHOOSE, 3
hot_gate fern_sleep, GATE_OP_SLEEP, 1, switches=1
hot_gate fern_event_wait, GATE_OP_WAIT_EVENT, 1, switches=1
hot_gate fern_condition_wait, GATE_OP_WAIT_CONDITION, 2, switches=1
hot_gate fern_batch_round, GATE_OP_ROUND, 1
/* fern_await may have a drop to call afterwards. */
hot_gate gate_await, GATE_OP_AWAIT, 2, switches=1
.hidden gate_await
