//! Timing and reporting. Each report ends the process.
use std::future::Future;
use std::time::{Duration, Instant};

pub const WIDE: u64 = 10_000;
pub const MANY: u64 = 100_000;
pub const MILLION: u64 = 1_000_000;
pub const SAMPLES: usize = 51;
pub const TEXT: &str = "GET /frames/17 HTTP/1.1";

pub fn sum_below(n: u64) -> u64 {
    n * (n - 1) / 2
}

pub fn report(value: f64, unit: &str) -> ! {
    println!("{} {value:.3} {unit}", std::env::args().nth(1).unwrap());
    std::process::exit(0)
}

pub fn report_median(mut samples: Vec<Duration>) -> ! {
    samples.sort();
    report(samples[samples.len() / 2].as_secs_f64() * 1e6, "µs")
}

pub fn cpu_nanos() -> f64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to a live timespec.
    assert_eq!(
        unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) },
        0
    );
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

pub struct Stopwatch {
    cpu: f64,
    wall: Instant,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self {
            cpu: cpu_nanos(),
            wall: Instant::now(),
        }
    }

    pub fn report(self, divisor: f64, unit: &str) -> ! {
        let (wall, cpu) = (
            self.wall.elapsed().as_nanos() as f64,
            cpu_nanos() - self.cpu,
        );
        report(wall / divisor, &format!("{unit} {:.3}", cpu / divisor))
    }
}

/// Warms up, then doubles n until a pass lasts 25 ms, and reports that pass.
pub async fn per_op<F: Future>(pass: impl Fn(u64) -> F, mut n: u64) {
    pass(n).await;
    loop {
        let start = Stopwatch::start();
        pass(n).await;
        if start.wall.elapsed() >= Duration::from_millis(25) {
            start.report(n as f64, "ns")
        }
        n *= 2;
    }
}

pub async fn second_pass<F: Future>(pass: impl Fn() -> F, divisor: f64, unit: &str) {
    pass().await;
    let start = Stopwatch::start();
    pass().await;
    start.report(divisor, unit)
}

/// Resident bytes and page tables.
pub fn footprint() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status
        .lines()
        .filter(|line| line.starts_with("VmRSS:") || line.starts_with("VmPTE:"))
        .map(|line| {
            line.split_whitespace()
                .nth(1)
                .unwrap()
                .parse::<f64>()
                .unwrap()
                * 1024.0
        })
        .sum()
}
