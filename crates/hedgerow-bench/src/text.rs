//! What the benchmarks say.

pub(crate) const PROSE: &str = "Is anyone driving north on Friday? One passenger and a bike. ";
/// Several scripts, and much that JSON must escape.
pub(crate) const AWKWARD: &str = "«Δέκα» \"ποδήλατα\"\n\t\\ 自転車 🚲 \"très\"\n";
pub(crate) const TAGGED: &str = "Still there? #bikes #p_0123456789abcdef #nothing ok. ";

/// `sample` over and over, for this many bytes or up to three fewer.
pub(crate) fn fill(sample: &str, bytes: usize) -> String {
    let mut text = sample.repeat(bytes.div_ceil(sample.len()));
    text.truncate(text.floor_char_boundary(bytes));
    text
}

/// `text` as it stands between the quotes of a JSON string.
pub(crate) fn escaped(text: &str) -> String {
    let quoted = serde_json::to_string(text).unwrap();
    quoted[1..quoted.len() - 1].into()
}

/// Words by Zipf's law, of ranks 50 to 20,000: in real text the commonest are filler, which is not indexed.
pub(crate) fn words(count: usize) -> Vec<String> {
    (0..count).map(|_| format!("wörd{}", (50.0 * 400f64.powf(fastrand::f64())) as u32)).collect()
}
