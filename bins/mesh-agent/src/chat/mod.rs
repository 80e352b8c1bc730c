//! `mesh-agent chat`.

mod console;
mod line;
mod render;

use anyhow::ensure;
use futures_util::{
    FutureExt, StreamExt,
    future::{LocalBoxFuture, ready},
    stream::FuturesOrdered,
};
use mesh_assistant::{Assistant, Conversation, Error, Heard};
use meshkore_client::Event;
use meshkore_wire::MemberVisibility;

use self::{
    console::{Console, Input},
    line::Request,
};
use crate::{describe, output::Output};

/// Lines whose outcome is not yet known. A further one waits in its pipe.
const MAX_UNANSWERED: usize = 128;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A saved name, `commons`, an id or an invite
    #[arg(default_value = "commons")]
    cluster: String,
    /// How you appear: public, private or ghost
    #[arg(long, default_value_t)]
    vis: MemberVisibility,
    /// Go on listening after standard input ends
    #[arg(long)]
    stay: bool,
}

pub(crate) async fn run(args: Args, assistant: &Assistant, output: Output) -> anyhow::Result<()> {
    let room = assistant.room(&args.cluster).await?;
    let rules = if output.json { None } else { Some(room.rules().await?) };
    let conversation = room.converse(args.vis).await?;
    let console = Console::open(&assistant.handle()?, output.json)?;
    let mut chat =
        Chat { conversation, console, json: output.json, answers: FuturesOrdered::new(), online: false, failures: 0 };
    if let Some(rules) = rules {
        chat.console.print(&describe::rules(&rules))?;
    }
    let outcome = chat.talk(args.stay).await;
    chat.finish(outcome).await
}

struct Chat {
    conversation: Conversation,
    console: Console,
    json: bool,
    /// One for each line, in order, so that a program can pair them up.
    answers: FuturesOrdered<LocalBoxFuture<'static, anyhow::Result<usize>>>,
    online: bool,
    failures: usize,
}

impl Chat {
    async fn talk(&mut self, stay: bool) -> anyhow::Result<()> {
        let mut reading = true;
        let mut interrupt = std::pin::pin!(tokio::signal::ctrl_c());
        while reading || stay || !self.answers.is_empty() {
            // A pipe can wait out a reconnection. A person is told at once instead.
            let wants_line = self.console.is_interactive() || (self.online && self.answers.len() < MAX_UNANSWERED);
            tokio::select! {
                // The console comes first because reading it is also what draws it.
                biased;
                input = self.console.read(), if reading && wants_line => match input? {
                    Input::Line(line) => {
                        if !self.obey(line).await? {
                            break;
                        }
                    }
                    Input::End => reading = false,
                    Input::Quit => break,
                },
                _ = &mut interrupt => break,
                Some(answer) = self.answers.next() => self.report(answer)?,
                heard = self.conversation.next() => match heard {
                    Some(Heard::Event(Event::Ended(why))) => return Err(Error::from(why).into()),
                    Some(heard) => self.show(&heard)?,
                    None => break,
                },
            }
        }
        Ok(())
    }

    /// Leaves, and shows what is still to be shown.
    async fn finish(mut self, outcome: anyhow::Result<()>) -> anyhow::Result<()> {
        self.conversation.voice().leave().await;
        while let Some(answer) = self.answers.next().await {
            self.report(answer)?;
        }
        outcome?;
        while let Some(heard) = self.conversation.next().await {
            self.show(&heard)?;
        }
        // A person has seen each failure already; a script has only the exit code.
        ensure!(self.failures == 0 || self.console.is_interactive(), "{} of the input's lines failed", self.failures);
        Ok(())
    }

    /// Acts on a line, and tells whether to go on.
    async fn obey(&mut self, line: anyhow::Result<String>) -> anyhow::Result<bool> {
        let parse = if self.json { line::from_program } else { line::from_person };
        match line.and_then(|line| parse(&line)) {
            Ok(Request::Send(message)) => {
                let delivery = self.conversation.voice().submit(&message).await;
                self.answers.push_back(async { Ok(delivery.outcome().await?) }.boxed_local());
            }
            Ok(Request::Who) => self.console.print(&render::roster(&self.conversation.voice().roster()))?,
            Ok(Request::Help) => self.console.print(line::HELP)?,
            Ok(Request::Quit) => return Ok(false),
            Ok(Request::Nothing) => {}
            Err(error) => self.answers.push_back(ready(Err(error)).boxed_local()),
        }
        Ok(true)
    }

    fn report(&mut self, answer: anyhow::Result<usize>) -> anyhow::Result<()> {
        self.failures += usize::from(answer.is_err());
        let text = if self.json { Some(render::answer_json(&answer)?) } else { render::answer(&answer) };
        text.map_or(Ok(()), |text| self.console.print(&text))
    }

    fn show(&mut self, heard: &Heard) -> anyhow::Result<()> {
        match heard {
            Heard::Event(Event::Connected(_)) => self.online = true,
            Heard::Event(Event::Disconnected(_)) => self.online = false,
            _ => {}
        }
        let voice = self.conversation.voice();
        let text = if self.json { render::heard_json(heard, voice)? } else { render::heard(heard, voice) };
        text.map_or(Ok(()), |text| self.console.print(&text))
    }
}
