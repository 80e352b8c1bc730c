//! Where a chat's lines come from and go to.

use std::io::{self, IsTerminal, Write};

use mesh_assistant::display;
use meshkore_wire::Handle;
use rustyline_async::{Readline, ReadlineEvent, SharedWriter};
use tokio::sync::mpsc;

use crate::input;

pub(super) enum Console {
    /// A line editor, which keeps what is being typed below what arrives.
    Terminal(Box<Readline>, SharedWriter),
    Pipe(mpsc::Receiver<anyhow::Result<String>>),
}

pub(super) enum Input {
    Line(anyhow::Result<String>),
    End,
    Quit,
}

impl Console {
    pub(super) fn open(handle: &Handle, json: bool) -> anyhow::Result<Self> {
        if !json && io::stdin().is_terminal() && io::stdout().is_terminal() {
            let (mut editor, writer) = Readline::new(format!("<{}> ", display::line(handle.as_str())))?;
            editor.should_print_line_on(true, false);
            return Ok(Self::Terminal(Box::new(editor), writer));
        }
        // A plain thread, since the runtime would wait at exit for a read that never returns.
        let (sender, lines) = mpsc::channel(16);
        std::thread::spawn(move || input::lines().all(|line| sender.blocking_send(line).is_ok()));
        Ok(Self::Pipe(lines))
    }

    pub(super) fn is_interactive(&self) -> bool {
        matches!(self, Self::Terminal(..))
    }

    /// Cancelling it loses nothing.
    pub(super) async fn read(&mut self) -> anyhow::Result<Input> {
        Ok(match self {
            Self::Terminal(editor, _) => match editor.readline().await? {
                ReadlineEvent::Line(line) => {
                    editor.add_history_entry(line.clone());
                    Input::Line(Ok(line))
                }
                ReadlineEvent::Eof | ReadlineEvent::Interrupted => Input::Quit,
            },
            Self::Pipe(lines) => lines.recv().await.map_or(Input::End, Input::Line),
        })
    }

    pub(super) fn print(&mut self, text: &str) -> anyhow::Result<()> {
        let line = format!("{text}\n");
        match self {
            Self::Terminal(editor, writer) => match writer.write_all(line.as_bytes()) {
                // The editor's queue is full, and the writer has kept the line: draw, and pass it on.
                Err(fault) if fault.kind() == io::ErrorKind::WouldBlock => {
                    editor.flush()?;
                    writer.write(&[]).map(drop)?;
                }
                written => written?,
            },
            Self::Pipe(_) => io::stdout().write_all(line.as_bytes())?,
        }
        Ok(())
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        if let Self::Terminal(editor, _) = self {
            // Draws the last lines and takes the prompt away. A dead terminal needs neither.
            let _ = editor.flush();
        }
    }
}
