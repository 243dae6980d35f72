use crate::choice::choose;
use crate::error::{EINVAL, Error, Result};
use crate::join::{JoinError, TaskHandle, receive};
use crate::{shield, sys};

/// Joins the tasks: waits for the first to end, cancels the others, and drops their outcomes once
/// they have ended too. It gives the winner's index and result. Cancelling the caller cancels them all.
///
/// ```
/// use fern_task::{race, sleep, spawn};
/// let slow = spawn(|| sleep(std::time::Duration::MAX).map(|()| "slow"));
/// assert_eq!(race([slow, spawn(|| Ok("quick"))]).unwrap(), (1, Ok("quick")));
/// ```
pub fn race<'scope, T>(tasks: impl IntoIterator<Item = TaskHandle<'scope, T>>) -> Result<(usize, T), JoinError> {
    // The race makes the ids stale, so that dropping the handles does nothing, unless it never began.
    let tasks = Vec::from_iter(tasks);
    let ids = Vec::from_iter(tasks.iter().map(|task| task.id));
    let mut winner = -1;
    // SAFETY: every task has output T. The losers' results are dropped here, where a T may be.
    let result = unsafe { receive(|out| sys::fern_race(ids.as_ptr(), ids.len(), &mut winner, out)) }?;
    Ok((winner as usize, result))
}

/// A [`race`] in which a task that returns `Err` only drops out. If all do, it gives their errors in
/// task order. A panic ends the race.
///
/// ```
/// use fern_task::{race_ok, spawn};
/// let mirrors = [spawn(|| Err("refused")), spawn(|| Ok("page"))];
/// assert_eq!(race_ok(mirrors).unwrap(), Ok((1, "page")));
/// ```
pub fn race_ok<'scope, T, E>(
    tasks: impl IntoIterator<Item = TaskHandle<'scope, Result<T, E>>>,
) -> Result<Result<(usize, T), Vec<E>>, JoinError> {
    let mut left = Vec::from_iter(tasks.into_iter().enumerate());
    if left.is_empty() {
        return Err(Error::Other(EINVAL).into());
    }
    let mut errors = Vec::new();
    let outcome = loop {
        if left.is_empty() {
            errors.sort_by_key(|(index, _)| *index);
            return Ok(Err(errors.into_iter().map(|(_, error)| error).collect()));
        }
        let (index, task) = match first_to_end(&left) {
            Ok(ended) => left.swap_remove(ended),
            Err(error) => break Err(error.into()),
        };
        match task.join() {
            Ok(Err(error)) => errors.push((index, error)),
            Ok(Ok(result)) => break Ok(Ok((index, result))),
            Err(error) => break Err(error),
        }
    };
    left.iter().for_each(|(_, task)| task.cancel());
    left.into_iter().for_each(|(_, task)| crate::outcome::contain(|| drop(task.join())));
    outcome
}

fn first_to_end<T>(tasks: &[(usize, TaskHandle<'_, T>)]) -> Result<usize> {
    let mut endings = Vec::from_iter(tasks.iter().map(|(_, task)| task.ending()));
    match choose(&mut endings) {
        Err(error) if error.is_interruption() => {
            tasks.iter().for_each(|(_, task)| task.cancel());
            shield(|| choose(&mut endings))
        }
        chosen => chosen,
    }
}
