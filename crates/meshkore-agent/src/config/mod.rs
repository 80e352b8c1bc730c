//! An agent described in a TOML file.

mod file;

use std::{fs, io::Read, path::Path, time::Duration};

use meshkore_client::RelayUrl;
use meshkore_wire::card::Price;
use serde_json::Value;

use self::file::{Example, File, Secrets, Words};
use crate::{About, Access, Agent, Allow, Builder, Command, SetupError, Skill, Upstream};

/// An agent, and where it is to be reached, listed and written to.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Config {
    /// Who it is and what it can do.
    pub agent: Builder,
    /// Where callers reach it.
    pub url: Option<String>,
    /// The hub to stay listed on.
    pub hub: Option<RelayUrl>,
    /// Whether to answer the messages in its inbox there.
    pub answer_hub: bool,
    /// The clusters in which to answer direct messages.
    pub answer_clusters: Vec<String>,
}

impl From<Builder> for Config {
    fn from(agent: Builder) -> Self {
        Self { agent, url: None, hub: None, answer_hub: false, answer_clusters: Vec::new() }
    }
}

impl Config {
    /// Reads a file, and the variables that it names. Its commands run in its folder.
    pub fn load(path: &Path) -> Result<Self, SetupError> {
        let load = || {
            let mut bytes = Vec::new();
            let read = fs::File::open(path).and_then(|it| it.take(file::MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
            let path = read.and_then(|_| std::path::absolute(path)).map_err(|fault| fault.to_string())?;
            Self::from_file(File::parse(&bytes)?, path.parent().unwrap_or(&path))
        };
        load().map_err(|fault| SetupError(format!("{}: {fault}", path.display())))
    }

    fn from_file(file: File, dir: &Path) -> Result<Self, String> {
        let description = file.description.or_else(|| Some(file.skills.first()?.description.clone()));
        let mut about = About::new(file.id.as_str(), &description.unwrap_or_default());
        about.name = file.name.unwrap_or(about.name);
        about.version = file.version.unwrap_or(about.version);
        about.owner_class = file.owner_class.unwrap_or(about.owner_class);
        (about.tags, about.category, about.brand) = (file.tags, file.category, file.brand);
        if let Some(file::Pricing { amount, currency, unit, payment_link }) = file.pricing {
            about.price = Price { unit: unit.unwrap_or(about.price.unit), amount, currency };
            about.payment_link = payment_link;
        }
        if let Some(file::Availability { now, window_hours, sla }) = file.availability {
            let given = [("window_hours", window_hours), ("sla", sla)].into_iter();
            about.availability.other = given.filter_map(|(name, value)| Some((name.into(), value?))).collect();
            about.availability.now = now.or(about.availability.now);
        }

        let trusted = allow(file.allow)?;
        let mut agent = Agent::builder(about).allow(|_| trusted);
        if let Some(replies) = file.replies_per_hour {
            agent = agent.replies_per_hour(replies);
        }
        for each in file.skills {
            let id = each.id.clone();
            agent = agent.skill(skill(each, dir).map_err(|fault| format!("skill {id:?}: {fault}"))?);
        }
        let hub = file.hub.map(|hub| hub.parse()).transpose().map_err(|fault| format!("hub: {fault}"))?;
        Ok(Self { agent, url: file.url, hub, answer_hub: file.answer_hub, answer_clusters: file.answer_clusters })
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

fn allow(listed: file::Allow) -> Result<Allow, String> {
    let file::Allow { tokens: Secrets::List(tokens), keys, agents, clusters } = listed;
    let mut allow = keys.into_iter().fold(Allow::default(), Allow::key);
    for token in tokens {
        allow = allow.token(&token.resolve_token(variable).map_err(|fault| format!("allow.tokens: {fault}"))?);
    }
    Ok(clusters.into_iter().fold(agents.into_iter().fold(allow, Allow::agent), Allow::members_of))
}

fn skill(file: file::Skill, dir: &Path) -> Result<Skill, String> {
    let mut skill = if let Some(Words::List(mut words)) = file.command {
        let program = words.remove(0);
        let mut command = Command::new(find_program(&program, dir)?, words).dir(dir).streams(file.stream);
        for (name, value) in file.env {
            command = command.env(name, value.resolve(variable)?);
        }
        Skill::command(&file.id, &file.description, command)
    } else {
        let mut upstream = Upstream::new(file.url.unwrap_or_default()).map_err(|fault| fault.0)?;
        for (name, value) in file.headers {
            upstream = upstream.header(&name, &value.resolve(variable)?).map_err(|fault| fault.0)?;
        }
        Skill::upstream(&file.id, &file.description, upstream)
    };
    skill = skill.access(match (file.public, file.own_key) {
        (true, true) => Access::OwnKey,
        (true, false) => Access::Public,
        (false, _) => Access::Closed(allow(file.allow.unwrap_or_default())?),
    });

    let examples = file.examples.into_iter().map(|example| match example {
        Example::Prompt(text) => text,
        Example::Input(input) => Value::from(input).to_string(),
    });
    skill = examples.fold(skill, Skill::example);
    skill = file.name.into_iter().fold(skill, Skill::name);
    skill = file.tags.into_iter().fold(skill, Skill::tag);
    skill = file.requires.into_iter().fold(skill, Skill::requires);
    skill = file.input_schema.into_iter().map(Value::from).fold(skill, Skill::input_schema);
    skill = file.output_schema.into_iter().map(Value::from).fold(skill, Skill::output_schema);
    skill = file.timeout_secs.into_iter().map(Duration::from_secs_f64).fold(skill, Skill::timeout);
    skill = file.max_output_bytes.into_iter().map(usize::from).fold(skill, Skill::max_output_bytes);
    Ok(file.concurrency.into_iter().map(usize::from).fold(skill, Skill::concurrency))
}

/// A typo should stop the start, and not the first call.
fn find_program(program: &str, dir: &Path) -> Result<std::path::PathBuf, String> {
    which::which_in(program, std::env::var_os("PATH"), dir).map_err(|_| {
        format!(
            "its command's first word is no program on PATH, nor the path of an executable file from {}",
            dir.display()
        )
    })
}
