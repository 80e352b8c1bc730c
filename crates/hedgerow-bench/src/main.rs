//! The benchmarks behind docs/performance.md. Run them with `.ci/bench`, which builds the binaries and installs the
//! peers. Linux only, for `/proc` and `taskset`.
#![expect(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "a wrong answer stops a benchmark")]

mod agent;
mod connection;
mod cores;
mod doors;
mod hub;
mod library;
mod meadow;
mod pages;
mod population;
mod server;
mod table;
mod text;
mod wall;

use std::process::ExitCode;
use std::time::Instant;

use futures_util::future::LocalBoxFuture;

type Benchmark = (&'static str, fn() -> LocalBoxFuture<'static, ()>);

const BENCHMARKS: [Benchmark; 14] = [
    ("wall", || Box::pin(wall::beside_peers())),
    ("traffic", || Box::pin(wall::varied_traffic())),
    ("fleet", || Box::pin(wall::fleet())),
    ("rest", || Box::pin(doors::rest::report())),
    ("hub", || Box::pin(hub::report())),
    ("agent", || Box::pin(agent::report())),
    ("node", || Box::pin(meadow::node::report())),
    ("federation", || Box::pin(meadow::federation::report())),
    ("library", || Box::pin(library::report())),
    ("meshkore-client", || Box::pin(doors::client::report())),
    ("meadow-client", || Box::pin(meadow::client::report())),
    ("cli", || Box::pin(doors::cli::report())),
    ("mcp", || Box::pin(doors::mcp::report())),
    ("pages", || Box::pin(async { pages::report() })),
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let (wanted, names) = (Vec::from_iter(std::env::args().skip(1)), BENCHMARKS.map(|(name, _)| name));
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("there is no benchmark {unknown:?}; choose from {}", names.join(", "));
        return ExitCode::from(2);
    }
    for (name, run) in BENCHMARKS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            let start = Instant::now();
            println!("\n## {name}");
            run().await;
            eprintln!("({name} took {:.0?})", start.elapsed());
        }
    }
    ExitCode::SUCCESS
}
