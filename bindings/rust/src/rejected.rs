//! Programs that must not compile, each for the stated reason.
//!
//! A closure that is not `Send` cannot be spawned.
//! ```compile_fail,E0277
//! let shared = std::rc::Rc::new(1);
//! fern_task::spawn(move || *shared);
//! ```
//!
//! Nor can its result be other than `Send`.
//! ```compile_fail,E0277
//! fern_task::spawn(|| std::rc::Rc::new(1));
//! ```
//!
//! The handle of such a result stays on its thread.
//! ```compile_fail,E0277
//! let task = fern_task::spawn_local(|| std::rc::Rc::new(1));
//! std::thread::spawn(move || drop(task));
//! ```
//!
//! A scoped task shares only what is `Sync`.
//! ```compile_fail,E0277
//! let count = std::cell::Cell::new(1);
//! fern_task::scope(|s| drop(s.spawn(|| count.get())));
//! ```
//!
//! So does a blocking call.
//! ```compile_fail,E0277
//! let count = std::cell::Cell::new(1);
//! fern_task::blocking(|| count.get());
//! ```
//!
//! A channel of items that are not `Send` stays on its thread.
//! ```compile_fail,E0277
//! let (sender, _) = fern_task::channel::<std::rc::Rc<u8>>();
//! fern_task::spawn(move || drop(sender));
//! ```
//!
//! So do a guard
//! ```compile_fail,E0277
//! static COUNT: fern_task::sync::Mutex<u8> = fern_task::sync::Mutex::new(0);
//! let guard = COUNT.lock().unwrap();
//! fern_task::spawn(move || drop(guard));
//! ```
//!
//! and a reactor.
//! ```compile_fail,E0277
//! let reactor = fern_task::step::Reactor::new();
//! fern_task::spawn(move || drop(reactor));
//! ```
//!
//! Outside a scope, a task cannot borrow,
//! ```compile_fail,E0373
//! let number = 1;
//! fern_task::spawn(|| number + 1);
//! ```
//!
//! even on this thread.
//! ```compile_fail,E0373
//! let number = 1;
//! fern_task::spawn_local(|| number + 1);
//! ```
//!
//! A scoped task cannot borrow what ends before the scope.
//! ```compile_fail,E0373
//! fern_task::scope(|s| {
//!     let number = 1;
//!     s.spawn(|| number + 1);
//! });
//! ```
//!
//! Its handle cannot leave the scope.
//! ```compile_fail,E0521
//! let mut escaped = None;
//! fern_task::scope(|s| escaped = Some(s.spawn(|| 1)));
//! ```
//!
//! A sender cannot be made to take shorter-lived items.
//! ```compile_fail,E0597
//! let (sender, _receiver) = fern_task::channel::<&'static u8>();
//! let short = 1;
//! let shortened: fern_task::mpmc::Sender<&u8> = sender;
//! shortened.send(&short).unwrap();
//! ```
//!
//! A token cannot outlive its reactor.
//! ```compile_fail,E0505
//! let reactor = fern_task::step::Reactor::new();
//! let token = reactor.register(1);
//! drop(reactor);
//! drop(token);
//! ```
