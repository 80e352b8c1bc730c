//! Figures, and the Markdown that shows them.

use std::time::Instant;

/// The usual size, and ten times it.
pub(crate) const SCALES: [usize; 2] = [1, 10];
/// How often a run is repeated for its median.
pub(crate) const ROUNDS: usize = 3;

/// Named figures, in the order of their rows.
pub(crate) type Column = Vec<(&'static str, f64)>;

/// Starts a table whose first column is text, and the others figures.
pub(crate) fn head(names: &[&str]) {
    println!("\n| {} |\n|---|{}", names.join(" | "), "---:|".repeat(names.len() - 1));
}

pub(crate) fn row(name: &str, figures: impl IntoIterator<Item = f64>) {
    println!("| {name} | {} |", Vec::from_iter(figures.into_iter().map(figure)).join(" | "));
}

/// A table of `measure` at each of the [`SCALES`].
pub(crate) async fn at_both_sizes(title: &str, measure: impl AsyncFn(usize) -> Column) {
    let (usual, large) = (measure(SCALES[0]).await, measure(SCALES[1]).await);
    head(&[title, "Usual", "Ten times"]);
    for ((name, usual), (_, large)) in usual.into_iter().zip(large) {
        row(name, [usual, large]);
    }
}

/// Three significant digits, or all of the whole ones.
pub(crate) fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0].iter().filter(|&&bound| value < bound).count() + usize::from(value < 0.1);
    let mut text = format!("{value:.decimals$}");
    for at in (1..text.find('.').unwrap_or(text.len())).rev().skip(2).step_by(3) {
        text.insert(at, ',');
    }
    text
}

pub(crate) fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() * percent / 100]
}

pub(crate) fn median(values: Vec<f64>) -> f64 {
    percentile(values, 50)
}

/// The median of each figure over some runs.
pub(crate) fn medians<const N: usize>(runs: &[[f64; N]]) -> [f64; N] {
    std::array::from_fn(|at| median(runs.iter().map(|run| run[at]).collect()))
}

/// The milliseconds that `work` takes.
pub(crate) async fn millis<T>(work: impl Future<Output = T>) -> f64 {
    let start = Instant::now();
    work.await;
    start.elapsed().as_secs_f64() * 1e3
}

/// The median milliseconds of this many calls of `once`.
pub(crate) async fn typical_millis<T>(calls: usize, mut once: impl AsyncFnMut() -> T) -> f64 {
    let mut times = Vec::new();
    for _ in 0..calls {
        times.push(millis(once()).await);
    }
    median(times)
}
