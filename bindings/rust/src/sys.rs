//! What the crate uses of include/fern_task.h. tests/api/header.rs holds each line against it.
//!
//! A function is `safe` if no argument can make it touch memory or a descriptor: handles are checked.
#![allow(non_camel_case_types)]

use std::ffi::{c_char, c_int, c_void};

pub type fern_value = i64;
pub type fern_nanos = i64;
pub type fern_token = u64;
pub type fern_status = i32;

// In C each is a struct of one uint64_t, which both architectures pass as that integer.
pub type fern_future = u64;
pub type fern_channel = u64;
pub type fern_reactor = u64;
pub type fern_scope = u64;
pub type fern_mutex = u64;
pub type fern_semaphore = u64;
pub type fern_event = u64;
pub type fern_condition = u64;
pub type fern_socket = u64;

pub type fern_task_fn = unsafe extern "C" fn(arg: *mut c_void) -> fern_value;
pub type fern_drop_fn = unsafe extern "C" fn(frame: *mut c_void);
pub type fern_drop_value_fn = unsafe extern "C" fn(value: fern_value);
pub type fern_text_fn = unsafe extern "C" fn(context: *mut c_void, text: *const c_char, size: usize);

pub const FERN_OK: fern_status = 0;
pub const FERN_THROWN: fern_status = -4096;
pub const FERN_CANCELLED: fern_status = -4097;
pub const FERN_TIMED_OUT: fern_status = -4098;
pub const FERN_CLOSED: fern_status = -4099;
pub const FERN_BAD_HANDLE: fern_status = -4100;
pub const FERN_DRY: fern_status = -4101;
pub const FERN_BAD_ADDRESS: fern_status = -4104;
pub const FERN_NO_SUCH_HOST: fern_status = -4105;
pub const FERN_STAY: u64 = 1;
pub const FERN_RESULT_IN_ARG: u64 = 2;
pub const FERN_READABLE: u32 = 1;
pub const FERN_WRITABLE: u32 = 2;
pub const FERN_CASE_NONE: u32 = 0;
pub const FERN_CASE_SEND: u32 = 1;
pub const FERN_CASE_RECEIVE: u32 = 2;
pub const FERN_CASE_DONE: u32 = 3;
pub const FERN_CASE_LOCK: u32 = 6;
pub const FERN_CASE_ACQUIRE: u32 = 7;
pub const FERN_CASE_EVENT: u32 = 8;
pub const FERN_ORDER_WAIT: i64 = 0;
pub const FERN_ORDER_YIELD: i64 = 1;
pub const FERN_ORDER_DROP: i64 = 5;
pub const FERN_BATCH_BY_INDEX: u32 = 1;
pub const FERN_FOREVER: i64 = i64::MAX;
pub const FERN_UNBOUNDED: usize = usize::MAX;
pub const FERN_ADDRESS_SIZE: usize = 128;

#[repr(C)]
pub struct fern_spawn_options {
    pub size: usize,
    pub name: *const c_char,
    pub stack_size: usize,
    pub flags: u64,
    pub arg_size: usize,
    pub drop_arg: Option<fern_drop_fn>,
    pub drop_result: Option<fern_drop_value_fn>,
    pub scope: fern_scope,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct fern_case {
    pub kind: u32,
    pub events: u32,
    pub handle: u64,
    pub data: *mut c_void,
}

#[repr(C)]
#[derive(Debug)]
pub struct fern_order {
    pub kind: i64,
    pub step: i64,
    pub argument: i64,
}

#[repr(C)]
pub struct fern_woken {
    pub step: i64,
    pub value: fern_value,
}

#[repr(C)]
pub struct fern_round {
    pub reactor: fern_reactor,
    pub orders: *const fern_order,
    pub order_count: u64,
    pub woken: *mut fern_woken,
    pub woken_capacity: u64,
    pub flags: u64,
}

/// Only ever pointed at: `IoSlice` has this layout.
#[repr(C)]
pub struct fern_slice {
    pub bytes: *const c_void,
    pub size: usize,
}

#[repr(C)]
#[derive(Default)]
pub struct fern_counters {
    pub size: usize,
    pub tasks: u64,
    pub handles: u64,
    pub stacks: u64,
    pub idle_stacks: u64,
    pub threads: u64,
    pub spawns: u64,
    pub steals: u64,
    pub polls: u64,
}

unsafe extern "C" {
    pub safe fn fern_status_text(status: fern_status) -> *const c_char;
    pub fn fern_spawn(function: fern_task_fn, arg: *mut c_void) -> fern_future;
    pub fn fern_spawn_with(function: fern_task_fn, arg: *mut c_void, options: *const fern_spawn_options)
    -> fern_future;
    pub fn fern_await(future: fern_future, result: *mut fern_value) -> fern_status;
    pub safe fn fern_wait_done(future: fern_future) -> fern_status;
    pub safe fn fern_is_alive(future: fern_future) -> bool;
    pub fn fern_detach(future: fern_future) -> fern_status;
    pub safe fn fern_cancel(future: fern_future) -> fern_status;
    pub safe fn fern_yield() -> fern_status;
    pub safe fn fern_sleep(duration: fern_nanos) -> fern_status;
    pub safe fn fern_now() -> fern_nanos;
    pub safe fn fern_interrupted() -> fern_status;
    pub fn fern_throw_owned(code: fern_value, message: *const c_char, drop: Option<fern_drop_value_fn>) -> fern_value;
    pub fn fern_blocking(function: fern_task_fn, arg: *mut c_void, result: *mut fern_value) -> fern_status;
    pub safe fn fern_timeout_push(duration: fern_nanos) -> fern_status;
    pub safe fn fern_deadline_pop() -> fern_status;
    pub safe fn fern_shield_push() -> fern_status;
    pub safe fn fern_shield_pop() -> fern_status;
    pub safe fn fern_scope_open(limit: usize) -> fern_scope;
    pub safe fn fern_scope_cancel(scope: fern_scope) -> fern_status;
    pub fn fern_scope_close(scope: fern_scope, code: *mut fern_value) -> fern_status;
    pub safe fn fern_channel_new(item_size: usize, capacity: usize) -> fern_channel;
    pub fn fern_channel_send(channel: fern_channel, item: *const c_void) -> fern_status;
    pub fn fern_channel_receive(channel: fern_channel, item: *mut c_void) -> fern_status;
    pub fn fern_channel_try_send(channel: fern_channel, item: *const c_void) -> fern_status;
    pub fn fern_channel_try_receive(channel: fern_channel, item: *mut c_void) -> fern_status;
    pub safe fn fern_channel_close(channel: fern_channel) -> fern_status;
    pub safe fn fern_channel_free(channel: fern_channel) -> fern_status;
    pub safe fn fern_mutex_new() -> fern_mutex;
    pub safe fn fern_mutex_lock(mutex: fern_mutex) -> fern_status;
    pub safe fn fern_mutex_try_lock(mutex: fern_mutex) -> fern_status;
    pub safe fn fern_mutex_unlock(mutex: fern_mutex) -> fern_status;
    pub safe fn fern_mutex_free(mutex: fern_mutex) -> fern_status;
    pub safe fn fern_semaphore_new(permits: usize) -> fern_semaphore;
    pub safe fn fern_semaphore_acquire(semaphore: fern_semaphore) -> fern_status;
    pub safe fn fern_semaphore_try_acquire(semaphore: fern_semaphore) -> fern_status;
    pub safe fn fern_semaphore_release(semaphore: fern_semaphore) -> fern_status;
    pub safe fn fern_semaphore_free(semaphore: fern_semaphore) -> fern_status;
    pub safe fn fern_event_new() -> fern_event;
    pub safe fn fern_event_wait(event: fern_event) -> fern_status;
    pub safe fn fern_event_set(event: fern_event) -> fern_status;
    pub safe fn fern_event_clear(event: fern_event) -> fern_status;
    pub safe fn fern_event_is_set(event: fern_event) -> bool;
    pub safe fn fern_event_free(event: fern_event) -> fern_status;
    pub safe fn fern_condition_new() -> fern_condition;
    pub safe fn fern_condition_wait(condition: fern_condition, mutex: fern_mutex) -> fern_status;
    pub safe fn fern_condition_signal(condition: fern_condition) -> fern_status;
    pub safe fn fern_condition_broadcast(condition: fern_condition) -> fern_status;
    pub safe fn fern_condition_free(condition: fern_condition) -> fern_status;
    pub fn fern_choose(cases: *const fern_case, count: usize, chosen: *mut i64) -> fern_status;
    pub fn fern_try_choose(cases: *const fern_case, count: usize, chosen: *mut i64) -> fern_status;
    pub fn fern_race(
        futures: *const fern_future,
        count: usize,
        winner: *mut i64,
        result: *mut fern_value,
    ) -> fern_status;
    pub safe fn fern_reactor_new() -> fern_reactor;
    pub safe fn fern_reactor_free(reactor: fern_reactor) -> fern_status;
    pub safe fn fern_reactor_register(reactor: fern_reactor, value: fern_value) -> fern_token;
    pub safe fn fern_reactor_register_timer(
        reactor: fern_reactor,
        duration: fern_nanos,
        value: fern_value,
    ) -> fern_token;
    pub safe fn fern_reactor_register_fd(reactor: fern_reactor, fd: c_int, events: u32) -> fern_token;
    pub safe fn fern_reactor_register_future(reactor: fern_reactor, future: fern_future) -> fern_token;
    pub safe fn fern_reactor_register_channel(reactor: fern_reactor, channel: fern_channel, events: u32) -> fern_token;
    pub fn fern_reactor_register_case(reactor: fern_reactor, operation: *const fern_case) -> fern_token;
    pub safe fn fern_reactor_register_remote(reactor: fern_reactor) -> fern_token;
    pub safe fn fern_reactor_complete(reactor: fern_reactor, token: fern_token, value: fern_value) -> fern_status;
    pub safe fn fern_reactor_set_deadline(reactor: fern_reactor, token: fern_token, when: fern_nanos) -> fern_status;
    pub safe fn fern_reactor_withdraw(reactor: fern_reactor, token: fern_token) -> fern_status;
    pub fn fern_reactor_retract(reactor: fern_reactor, token: fern_token, value: *mut fern_value) -> fern_status;
    pub fn fern_reactor_poll(
        reactor: fern_reactor,
        tokens: *mut fern_token,
        values: *mut fern_value,
        capacity: usize,
    ) -> i64;
    pub safe fn fern_reactor_pending(reactor: fern_reactor) -> i64;
    pub safe fn fern_batch_begin(reactor: fern_reactor, flags: u32) -> fern_status;
    pub fn fern_batch_round(round: *mut fern_round) -> i64;
    pub safe fn fern_batch_end(reactor: fern_reactor) -> fern_status;
    pub fn fern_listen(address: *const c_char) -> fern_socket;
    pub fn fern_connect(address: *const c_char) -> fern_socket;
    pub safe fn fern_accept(listener: fern_socket) -> fern_socket;
    pub fn fern_datagram_bind(address: *const c_char) -> fern_socket;
    pub fn fern_socket_adopt(fd: c_int) -> fern_socket;
    pub fn fern_socket_read(
        socket: fern_socket,
        buffer: *mut c_void,
        capacity: usize,
        moved: *mut usize,
    ) -> fern_status;
    pub fn fern_socket_write(socket: fern_socket, bytes: *const c_void, size: usize, moved: *mut usize) -> fern_status;
    pub fn fern_socket_write_slices(
        socket: fern_socket,
        slices: *const fern_slice,
        count: usize,
        moved: *mut usize,
    ) -> fern_status;
    pub fn fern_socket_send_to(
        socket: fern_socket,
        bytes: *const c_void,
        size: usize,
        to: *const c_char,
    ) -> fern_status;
    pub fn fern_socket_receive_from(
        socket: fern_socket,
        buffer: *mut c_void,
        capacity: usize,
        moved: *mut usize,
        from: *mut c_char,
    ) -> fern_status;
    pub safe fn fern_try_accept(listener: fern_socket) -> fern_socket;
    pub fn fern_socket_try_read(socket: fern_socket, buffer: *mut c_void, capacity: usize) -> i64;
    pub fn fern_socket_try_write(socket: fern_socket, bytes: *const c_void, size: usize) -> i64;
    pub safe fn fern_reactor_register_socket(reactor: fern_reactor, socket: fern_socket, events: u32) -> fern_token;
    pub fn fern_reactor_register_connect(reactor: fern_reactor, address: *const c_char) -> fern_token;
    pub safe fn fern_socket_shutdown(socket: fern_socket, directions: u32) -> fern_status;
    pub safe fn fern_socket_fd(socket: fern_socket) -> c_int;
    pub fn fern_socket_close(socket: fern_socket) -> fern_status;
    pub fn fern_signals_open(signals: *const c_int, count: usize) -> fern_socket;
    pub safe fn fern_signals_wait(signals: fern_socket) -> c_int;
    pub safe fn fern_set_carriers(count: usize) -> fern_status;
    pub safe fn fern_carriers() -> i64;
    pub safe fn fern_shutdown(timeout: fern_nanos) -> fern_status;
    pub safe fn fern_thread_drain() -> fern_status;
    pub safe fn fern_thread_tasks() -> i64;
    pub safe fn fern_replay_begin(seed: u64) -> fern_status;
    pub safe fn fern_replay_end() -> fern_status;
    pub fn fern_replay_seed(seed: *mut u64) -> bool;
    pub safe fn fern_replay_ignore_fd(fd: c_int, ignored: bool) -> fern_status;
    pub safe fn fern_replay_ignore_token(reactor: fern_reactor, token: fern_token) -> fern_status;
    pub fn fern_read_counters(counters: *mut fern_counters) -> fern_status;
    pub fn fern_dump_to(receive: fern_text_fn, context: *mut c_void) -> fern_status;
    pub fn fern_name_function(function: fern_task_fn, name: *const c_char, size: usize) -> fern_status;
    pub safe fn fern_dump_on_signal(signal: c_int) -> fern_status;
}
