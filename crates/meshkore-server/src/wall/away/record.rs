//! What a batch holds. Frames and seats, which every message costs, are binary; the rest is JSON.

use std::marker::PhantomData;
use std::ops::Range;

use meshkore_wire::ApiError;
use meshkore_wire::wall::Seat;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::wall::farewell::Farewell;
use crate::wall::host::{Entrant, Reply, Request};

/// A kind, a number and a length.
const HEADER_BYTES: usize = 9;
const FRAME: u8 = 0;
const SEATS: u8 = 1;
const CONTROL: u8 = 2;

/// From a room to its cluster's home. Seats are the room's own.
#[derive(Deserialize, Serialize)]
pub(super) enum Up {
    Join(Seat, Entrant),
    Leave(Seat),
    /// The room refused a frame. The error must still take its turn among the acks.
    Refused(Seat, ApiError),
    /// The room wants this back as [`Down::Dismiss`], after those acks.
    Dismiss(Seat, Farewell),
    Ask(Request),
}

/// From the home to a room.
#[derive(Deserialize, Serialize)]
pub(super) enum Down {
    /// Nothing after this is for whoever had the seat.
    Left(Seat),
    Dismiss(Seat, Farewell),
    /// All that came of one of the room's batches of frames is before this.
    Answered,
    Reply(Reply),
    NotLive,
}

pub(super) enum Record<'a, C> {
    /// Going up, the number is the seat that sent it. Going down it is its lane.
    Frame(usize, &'a [u8]),
    /// Some of those that the latest frame is for.
    Seats(Range<Seat>),
    Control(C),
}

#[inline]
fn write_header(batch: &mut Vec<u8>, kind: u8, number: usize, length: usize) {
    let [number, length] = [number, length].map(|word| (word as u32).to_le_bytes());
    batch.push(kind);
    batch.extend_from_slice(&number);
    batch.extend_from_slice(&length);
}

pub(super) fn write_frame(batch: &mut Vec<u8>, number: usize, frame: &[u8]) {
    write_header(batch, FRAME, number, frame.len());
    batch.extend_from_slice(frame);
}

pub(super) fn write_seats(batch: &mut Vec<u8>, seats: Range<Seat>) {
    write_header(batch, SEATS, seats.start, seats.len());
}

pub(super) fn write_control(batch: &mut Vec<u8>, control: &impl Serialize) {
    let json = serde_json::to_vec(control).unwrap_or_default();
    write_header(batch, CONTROL, 0, json.len());
    batch.extend_from_slice(&json);
}

pub(super) fn batch_of(control: &impl Serialize) -> Vec<u8> {
    let mut batch = Vec::new();
    write_control(&mut batch, control);
    batch
}

pub(super) fn read<C>(batch: &[u8]) -> Records<'_, C> {
    Records { rest: batch, control: PhantomData }
}

pub(super) struct Records<'a, C> {
    rest: &'a [u8],
    control: PhantomData<C>,
}

impl<C> Records<'_, C> {
    /// False if reading stopped at something that this release does not know. The pipe must then break.
    pub(super) fn is_finished(&self) -> bool {
        self.rest.is_empty()
    }
}

impl<'a, C: DeserializeOwned> Iterator for Records<'a, C> {
    type Item = Record<'a, C>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (&[kind, a, b, c, d, e, f, g, h], rest) = self.rest.split_first_chunk::<HEADER_BYTES>()?;
        let [number, length] = [[a, b, c, d], [e, f, g, h]].map(|word| u32::from_le_bytes(word) as usize);
        let (body, rest) = rest.split_at_checked(if kind == SEATS { 0 } else { length })?;
        let record = match kind {
            FRAME => Record::Frame(number, body),
            SEATS => Record::Seats(number..number.checked_add(length)?),
            CONTROL => Record::Control(serde_json::from_slice(body).ok()?),
            _ => return None,
        };
        self.rest = rest;
        Some(record)
    }
}
