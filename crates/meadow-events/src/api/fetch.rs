use super::{ApiError, ServedEvent, code, only, require};
use crate::json::{FromJson, Invalid, Members, Writer, distinct};
use crate::{EventId, NodeId, Reason, Report, ReportId, Value};

/// The most events that one request can ask for.
pub const MAX_FETCHED: usize = 100;

object! {
    /// Asks for room events by id. Unsigned, it reads public rooms only.
    pub struct EventsRequest {
        /// 1 to 100 different ones.
        pub ids: Vec<EventId>,
    }
}

impl EventsRequest {
    /// Reads a request and checks its limits. It does not look at `auth`.
    pub fn parse(body: Value<'_>) -> Result<Self, Invalid> {
        only(body, &["auth", "ids"])?;
        let request = Self::read(body)?;
        let fits = (1..=MAX_FETCHED).contains(&request.ids.len()) && distinct(&request.ids);
        require(fits, "ids", "1 to 100 different event ids").map(|()| request)
    }
}

object! {
    /// The events asked for. `E` is their list: parsed for a client, and text for a node.
    pub struct EventsAnswer<E = Vec<ServedEvent>> {
        /// Who answers.
        pub node: NodeId,
        /// Those that are not held, or not the caller's to read.
        pub unknown: Vec<EventId>,
        /// Those that did not fit.
        pub more: Vec<EventId>,
        /// The others, in the order asked.
        pub events: E,
    }
}

/// Reports a message to the node's operator.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct ReportRequest {
    /// The report.
    pub report: Report,
}

impl ReportRequest {
    /// Reads a request and verifies its report. It does not look at `auth`.
    pub fn parse(body: Value<'_>) -> Result<Self, ApiError> {
        only(body, &["auth", "report"])?;
        let report = body.get("report").ok_or(Reason::Malformed).and_then(Report::verify);
        Ok(Self { report: report.map_err(|reason| ApiError::new(code::INVALID_REPORT, reason.as_str()))? })
    }
}

impl Members for ReportRequest {
    fn write_members(&self, out: &mut Writer) {
        out.member("report", &self.report);
    }
}

object! {
    /// The node holds the report.
    pub struct ReportAnswer {
        /// Its id.
        pub report_id: ReportId,
    }
}
