//! Four tasks each encode a frame, and the results are collected in order.

fn main() -> Result<(), fern_task::JoinError> {
    let tasks = [0, 1, 2, 3].map(|frame| fern_task::spawn(move || format!("jpeg:{frame}")));
    for task in tasks {
        println!("{}", task.join()?);
    }
    Ok(())
}
