//! Results on standard output, for a person or as JSON.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use mesh_assistant::display;
use serde::Serialize;

#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub(crate) json: bool,
}

impl Output {
    /// Prints `value` or `text`. What `text` quotes of others must have been through [`display`].
    pub(crate) fn print(self, value: &impl Serialize, text: impl FnOnce() -> String) -> anyhow::Result<()> {
        let text = if self.json { display::json(value)? } else { text() };
        Ok(writeln!(io::stdout(), "{text}")?)
    }

    /// Reports why the command failed.
    pub(crate) fn fail(self, error: &anyhow::Error) -> ExitCode {
        // Whoever was reading has had enough, as `head` does.
        if error.downcast_ref().is_some_and(|fault: &io::Error| fault.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        let failure = Failure::from(error);
        let line = match display::json(&failure) {
            Ok(json) if self.json => json,
            _ => format!("mesh-agent: {}{}", display::line(&failure.detail), failure.hint()),
        };
        // With standard error gone too, the exit code is all that is left.
        let _ = writeln!(io::stderr(), "{line}");
        ExitCode::FAILURE
    }
}

/// An error, in the shape of the relay's own.
#[derive(Serialize)]
pub(crate) struct Failure {
    pub(crate) error: &'static str,
    pub(crate) detail: String,
}

impl Failure {
    fn hint(&self) -> &'static str {
        match self.error {
            "undelivered" => "; --wait SECONDS waits for a peer",
            "age_gated" => "; if you are an adult, say so with --adult",
            "private_address" => "; if you trust this agent, allow that with --allow-private",
            "unregistered" => "; `mesh-agent meadow register NAME` does that",
            "locked" => "; a passphrase is given with --passphrase-file",
            "not_registered" => "; `mesh-agent hub register ID` does that",
            _ => "",
        }
    }
}

impl From<&anyhow::Error> for Failure {
    fn from(error: &anyhow::Error) -> Self {
        let meadow = error.downcast_ref().map_or("failed", mesh_assistant::meadow::client::Error::code);
        let code = error.downcast_ref().map_or(meadow, mesh_assistant::Error::code);
        Self { error: code, detail: format!("{error:#}") }
    }
}
