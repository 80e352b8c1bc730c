//! The rooms that a home serves. A frame is copied once for each room that has a seat for it.

use std::collections::HashMap;
use std::ops::Range;

use meshkore_wire::wall::{Lane, Outbound, Seat};
use slab::Slab;

use super::record::{self, Down};
use crate::fleet::Pipe;

pub(super) struct Edge {
    pub(super) pipe: Pipe,
    /// The home's seat for each of the room's.
    pub(super) seats: HashMap<Seat, Seat>,
    batch: Vec<u8>,
    /// Where the frame that `batch` has last starts in [`Edges::frames`].
    latest_frame: Option<usize>,
    /// Neighbouring seats for that frame, which are not in `batch` yet.
    run: Range<Seat>,
}

#[derive(Default)]
pub(super) struct Edges {
    pub(super) rooms: Slab<Edge>,
    /// For each of the home's seats, the room and its seat there.
    pub(super) places: Slab<(usize, Seat)>,
    frames: Vec<u8>,
}

#[derive(Clone, Copy)]
pub(super) struct Frame {
    lane: Lane,
    start: usize,
    end: usize,
}

impl Edge {
    pub(super) fn new(pipe: Pipe) -> Self {
        Self { pipe, seats: HashMap::new(), batch: Vec::new(), latest_frame: None, run: 0..0 }
    }

    pub(super) fn tell(&mut self, control: &Down) {
        self.end_run();
        record::write_control(&mut self.batch, control);
    }

    #[inline]
    fn end_run(&mut self) {
        if !self.run.is_empty() {
            record::write_seats(&mut self.batch, std::mem::take(&mut self.run));
        }
    }
}

impl Edges {
    pub(super) fn unsent_bytes(&self) -> usize {
        self.frames.len()
    }

    pub(super) fn flush(&mut self) {
        for (_, room) in &mut self.rooms {
            room.end_run();
            room.latest_frame = None;
            room.pipe.send(std::mem::take(&mut room.batch));
        }
        self.frames = Vec::new();
    }
}

impl Outbound for Edges {
    type Frame = Frame;

    fn encode(&mut self, lane: Lane, write: impl FnOnce(&mut Vec<u8>)) -> Frame {
        let start = self.frames.len();
        write(&mut self.frames);
        Frame { lane, start, end: self.frames.len() }
    }

    #[inline]
    fn send(&mut self, to: Seat, frame: Frame) {
        let Some(&(room, seat)) = self.places.get(to) else { return };
        let Some(room) = self.rooms.get_mut(room) else { return };
        if room.latest_frame != Some(frame.start) {
            room.end_run();
            room.latest_frame = Some(frame.start);
            record::write_frame(&mut room.batch, frame.lane as usize, &self.frames[frame.start..frame.end]);
        }
        if room.run.is_empty() || room.run.end != seat {
            room.end_run();
            room.run.start = seat;
        }
        room.run.end = seat + 1;
    }
}
