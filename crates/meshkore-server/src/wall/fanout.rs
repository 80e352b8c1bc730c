//! Gets a room's frames to its sockets in as few writes as possible.
//!
//! A frame is encoded once, WebSocket header included, at the end of a buffer
//! that the room shares. A recipient is only told where; frames that follow
//! each other there grow one span, and all of a seat's spans leave in one write.
//!
//! Seats that are owed something take turns, and the room reads between turns.
//! A message that arrives meanwhile rides along in the writes still to come, so
//! the busier a room is, the more each write carries, and none waits on a timer.
//!
//! One round of turns is a lap. Buffers come in two generations, swapped at
//! the start of each lap; by its end nothing refers to the older one. A room
//! that owes nothing hands both back to its thread.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::IoSlice;

use meshkore_wire::wall::{Lane, Outbound, Seat};
use smallvec::SmallVec;
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{Data, OpCode};

const LANES: usize = 3;
/// The room stops reading while one generation holds this much. That bounds
/// its memory, and the burst that a reader must absorb.
const GENERATION_BYTES: usize = 512 << 10;
/// That of a frame of 126 to 65,535 bytes.
const USUAL_HEADER_BYTES: usize = 4;
const SPARES_PER_THREAD: usize = 4;

type Buffers = [Vec<u8>; 2 * LANES];

thread_local! {
    #[expect(clippy::vec_box, reason = "an idle room keeps a pointer, not the array")]
    static SPARES: RefCell<Vec<Box<Buffers>>> = const { RefCell::new(Vec::new()) };
}

/// One or more whole frames in a buffer.
#[derive(Debug, Clone, Copy)]
pub(super) struct Span {
    buffer: u32,
    start: u32,
    end: u32,
}

#[derive(Debug, Default)]
struct Outbox {
    spans: SmallVec<[Span; 2]>,
    waiting: bool,
}

#[derive(Debug, Default)]
pub(super) struct Fanout {
    buffers: Option<Box<Buffers>>,
    /// Where the newer generation starts in `buffers`.
    newer: usize,
    outboxes: Vec<Outbox>,
    turns: VecDeque<Seat>,
    left_in_lap: usize,
}

impl Fanout {
    /// Gives `seat` an empty outbox.
    pub(super) fn reset(&mut self, seat: Seat) {
        if self.outboxes.len() <= seat {
            self.outboxes.resize_with(seat + 1, Outbox::default);
        }
        self.outboxes[seat].spans.clear();
    }

    /// Encodes a WebSocket frame around what `write` appends.
    pub(super) fn frame(&mut self, lane: Lane, opcode: OpCode, write: impl FnOnce(&mut Vec<u8>)) -> Span {
        let buffers = self.buffers.get_or_insert_with(|| SPARES.with_borrow_mut(Vec::pop).unwrap_or_default());
        let index = self.newer + lane as usize;
        let buffer = &mut buffers[index];
        let start = buffer.len();
        let body = start + USUAL_HEADER_BYTES;
        buffer.extend_from_slice(&[0; USUAL_HEADER_BYTES]);
        write(buffer);

        let (end, header) = (buffer.len(), FrameHeader { opcode, ..FrameHeader::default() });
        let length = (end - body) as u64;
        let moved_to = start + header.len(length);
        if moved_to != body {
            buffer.resize(end.max(moved_to + end - body), 0);
            buffer.copy_within(body..end, moved_to);
            buffer.truncate(moved_to + end - body);
        }
        // Cannot fail: the space is exactly the header's.
        let _ = header.format(length, &mut &mut buffer[start..moved_to]);
        Span { buffer: index as u32, start: start as u32, end: buffer.len() as u32 }
    }

    /// Makes sure that `seat` gets a turn, even with nothing to write.
    pub(super) fn schedule(&mut self, seat: Seat) {
        if !std::mem::replace(&mut self.outboxes[seat].waiting, true) {
            self.turns.push_back(seat);
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.turns.is_empty()
    }

    pub(super) fn is_between_laps(&self) -> bool {
        self.left_in_lap == 0
    }

    pub(super) fn is_full(&self) -> bool {
        let newer = self.buffers.iter().flat_map(|buffers| &buffers[self.newer..][..LANES]);
        !self.is_idle() && newer.map(Vec::len).sum::<usize>() >= GENERATION_BYTES
    }

    /// Hands the next seat all that it is owed. `write` must send or copy every byte.
    pub(super) fn next_turn<T>(&mut self, write: impl FnOnce(Seat, &mut [IoSlice<'_>]) -> T) -> Option<T> {
        let Some(seat) = self.turns.pop_front() else {
            self.hand_back_buffers();
            return None;
        };
        if self.left_in_lap == 0 {
            self.left_in_lap = self.turns.len() + 1;
            self.newer = LANES - self.newer;
            self.buffers.iter_mut().flat_map(|buffers| &mut buffers[self.newer..][..LANES]).for_each(Vec::clear);
        }
        self.left_in_lap -= 1;

        let Outbox { spans, .. } = std::mem::take(&mut self.outboxes[seat]);
        let buffers = self.buffers.as_deref().map_or(&[][..], |buffers| buffers);
        let bytes = |span: &Span| &buffers[span.buffer as usize][span.start as usize..span.end as usize];
        let mut slices: SmallVec<[IoSlice<'_>; 8]> = spans.iter().map(bytes).map(IoSlice::new).collect();
        Some(write(seat, &mut slices))
    }

    fn hand_back_buffers(&mut self) {
        let Some(mut buffers) = self.buffers.take() else { return };
        for buffer in buffers.iter_mut() {
            buffer.clear();
            buffer.shrink_to(4 * GENERATION_BYTES);
        }
        SPARES.with_borrow_mut(|spares| {
            if spares.len() < SPARES_PER_THREAD {
                spares.push(buffers);
            }
        });
    }
}

impl Outbound for Fanout {
    type Frame = Span;

    fn encode(&mut self, lane: Lane, write: impl FnOnce(&mut Vec<u8>)) -> Span {
        self.frame(lane, OpCode::Data(Data::Text), write)
    }

    #[inline]
    fn send(&mut self, to: Seat, frame: Span) {
        let spans = &mut self.outboxes[to].spans;
        match spans.last_mut() {
            Some(last) if last.end == frame.start && last.buffer == frame.buffer => last.end = frame.end,
            _ => {
                spans.push(frame);
                self.schedule(to);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SEATS: usize = 5;

    fn bodies(mut written: &[u8]) -> Vec<Vec<u8>> {
        let mut bodies = Vec::new();
        while !written.is_empty() {
            let mut cursor = Cursor::new(written);
            let (_, length) = FrameHeader::parse(&mut cursor).unwrap().unwrap();
            let (body, rest) = written[cursor.position() as usize..].split_at(length as usize);
            bodies.push(body.to_vec());
            written = rest;
        }
        bodies
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_seat_gets_its_frames_in_order_however_turns_and_sends_interleave(
            steps in prop::collection::vec(
                (
                    prop::sample::select(vec![Lane::Broadcast, Lane::Direct, Lane::Reply]),
                    prop::sample::select(vec![0, 1, 125, 126, 300, 65_535, 65_536]),
                    any::<[bool; SEATS]>(),
                    0..4_usize,
                ),
                1..40,
            )
        ) {
            let mut fanout = Fanout::default();
            (0..SEATS).for_each(|seat| fanout.reset(seat));
            let (mut expected, mut written) = (vec![Vec::new(); SEATS], vec![Vec::new(); SEATS]);
            let mut turn = |fanout: &mut Fanout| {
                fanout.next_turn(|seat, slices| slices.iter().for_each(|slice| written[seat].extend_from_slice(slice)))
            };
            for (number, (lane, size, recipients, turns)) in steps.into_iter().enumerate() {
                let body = vec![number as u8; size];
                let frame = fanout.encode(lane, |bytes| bytes.extend_from_slice(&body));
                for seat in (0..SEATS).filter(|&seat| recipients[seat]) {
                    fanout.send(seat, frame);
                    expected[seat].push(body.clone());
                }
                (0..turns).for_each(|_| _ = turn(&mut fanout));
            }
            while turn(&mut fanout).is_some() {}

            prop_assert!(written.iter().map(|bytes| bodies(bytes)).eq(expected));
            prop_assert!(fanout.buffers.is_none());
        }
    }
}
