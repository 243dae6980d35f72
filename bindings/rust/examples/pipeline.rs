//! Two tasks joined by a channel. The sum is the same whichever is awaited first.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    for first in ["producer", "consumer"] {
        let (numbers, received) = fern_task::channel();
        let producer = fern_task::spawn(move || (1..=100).try_for_each(|n| numbers.send(n)));
        let consumer = fern_task::spawn(move || received.iter().sum::<u32>());
        if first == "producer" {
            producer.wait()?;
        }
        println!("{first} first: {}", consumer.join()?);
        producer.join()??;
    }
    Ok(())
}
