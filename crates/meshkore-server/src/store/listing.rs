use std::ops::ControlFlow;

/// The protocol's lists are unpaged, and a full board can be tens of megabytes. So that a slow reader holds little
/// memory, a list is read and sent in parts of about this size.
const PART_BYTES: usize = 512 * 1024;

/// A JSON array of stored documents, being read in parts.
#[derive(Debug)]
pub(crate) struct Listing {
    /// Text that has not been sent yet.
    pub(crate) json: Vec<u8>,
    /// Documents so far, in all parts.
    pub(crate) count: usize,
    /// The number of the last row read, if more may follow.
    pub(crate) resume: Option<u64>,
    /// Whether the array is inside an object that also has its `count`.
    counted: bool,
}

impl Listing {
    /// `opening` is the answer up to and including the array's `[`.
    pub(crate) fn new(opening: impl Into<Vec<u8>>) -> Self {
        Self { json: opening.into(), count: 0, resume: None, counted: true }
    }

    /// An answer that is only the array.
    pub(crate) fn bare() -> Self {
        Self { counted: false, ..Self::new("[") }
    }

    pub(crate) fn append(&mut self, document: &[u8]) {
        if self.count > 0 {
            self.json.push(b',');
        }
        self.count += 1;
        self.json.extend_from_slice(document);
    }

    /// Breaks with the row's `number` when the part is full.
    pub(super) fn push(&mut self, number: u64, document: &[u8]) -> ControlFlow<u64> {
        self.append(document);
        if self.json.len() < PART_BYTES { ControlFlow::Continue(()) } else { ControlFlow::Break(number) }
    }

    /// What follows the last document.
    pub(crate) fn closing(&self) -> String {
        if self.counted { format!(r#"],"count":{}}}"#, self.count) } else { "]".into() }
    }
}
