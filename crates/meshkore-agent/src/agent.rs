use std::{collections::HashSet, sync::Arc};

use hedgerow_serve::{Clock, Rate, RateLimiter, TrustedProxies};
use meshkore_client::RelayUrl;
use meshkore_wire::{
    card::Card,
    hub::{AgentId, ProfileChange},
    rest::RequestBody,
};

use crate::access::Signatures;
use crate::skill::{Job, Runner};
use crate::tasks::Tasks;
use crate::{About, Access, Allow, Caller, Failure, Object, SetupError, Skill, TaskLimits, card};

const MAX_SKILL_ID_BYTES: usize = 50;

/// A callable agent: [serve](Self::serve) it, or mount its [router](Self::router). Clones are the same agent.
#[derive(Debug, Clone)]
pub struct Agent(pub(crate) Arc<Shared>);

#[derive(Debug)]
pub(crate) struct Shared {
    pub(crate) id: AgentId,
    pub(crate) card: Card,
    pub(crate) profile: ProfileChange,
    /// The path of the public URL, which callers sign and the router does not see.
    pub(crate) mount: String,
    pub(crate) signatures: Signatures,
    pub(crate) tasks: Arc<Tasks>,
    pub(crate) replies: RateLimiter<String>,
    pub(crate) proxies: TrustedProxies,
    pub(crate) clock: Clock,
    pub(crate) skills: Vec<Arc<Runner>>,
    trusted: Allow,
}

/// An agent in the making.
#[derive(Debug, Clone)]
#[must_use]
pub struct Builder {
    pub(crate) about: About,
    skills: Vec<Skill>,
    pub(crate) trusted: Allow,
    tasks: TaskLimits,
    replies_per_hour: u32,
    proxies: TrustedProxies,
    clock: Clock,
}

impl Agent {
    /// Starts an agent with no skills.
    pub fn builder(about: About) -> Builder {
        let (skills, trusted, tasks, proxies, clock) = Default::default();
        Builder { about, skills, trusted, tasks, replies_per_hour: 60, proxies, clock }
    }

    /// Its name on a hub.
    pub fn id(&self) -> &AgentId {
        &self.0.id
    }

    /// What it tells its callers.
    pub fn card(&self) -> &Card {
        &self.0.card
    }

    /// What it tells a hub. This is within a hub's limits.
    pub fn profile(&self) -> &ProfileChange {
        &self.0.profile
    }

    /// Runs a skill, or the first, under the same rules as a request would.
    pub async fn call(&self, caller: &Caller, skill: Option<&str>, input: Object) -> Result<Object, Failure> {
        self.admit(caller, skill, input)?.run(None).await
    }

    pub(crate) fn admit(&self, caller: &Caller, skill: Option<&str>, input: Object) -> Result<Job, Failure> {
        let found = self.0.skills.iter().find(|runner| skill.is_none_or(|id| id == runner.skill.card.id));
        let runner = found.ok_or_else(|| {
            let ids: Vec<_> = self.0.card.skills.iter().map(|skill| skill.id.as_str()).collect();
            Failure::NotFound(format!("there is no such skill; this agent has: {}", ids.join(", ")))
        })?;
        runner.admit(caller, &self.0.trusted, input)
    }
}

impl Builder {
    /// Adds a skill. The first is the one for callers who name none.
    pub fn skill(mut self, skill: Skill) -> Self {
        self.skills.push(skill);
        self
    }

    /// Adds to those who may use every closed skill: `.allow(|who| who.token(secret))`.
    pub fn allow(mut self, add: impl FnOnce(Allow) -> Allow) -> Self {
        self.trusted = add(self.trusted);
        self
    }

    /// Sets how many finished tasks are kept, and for how long.
    pub fn task_limits(mut self, limits: TaskLimits) -> Self {
        self.tasks = limits;
        self
    }

    /// Sets how many messages of one peer are [answered](Agent::answer) in an hour; 60 by default, and 0 for all.
    pub fn replies_per_hour(mut self, replies: u32) -> Self {
        self.replies_per_hour = replies;
        self
    }

    /// Names the proxies whose `X-Forwarded-For` is believed.
    pub fn trusted_proxies(mut self, proxies: TrustedProxies) -> Self {
        self.proxies = proxies;
        self
    }

    /// Sets the clock for signatures, the reply cap and the age of tasks.
    pub fn clock(mut self, clock: Clock) -> Self {
        self.clock = clock;
        self
    }

    /// Checks everything, a hub's limits included. `url` is where callers reach the agent, which its card says.
    pub fn build(self, url: &str) -> Result<Agent, SetupError> {
        let bad_url = || SetupError("url: must start with http:// or https://, with no user, query or fragment".into());
        let url = url.parse::<RelayUrl>().ok().filter(|_| !url.starts_with("ws")).ok_or_else(bad_url)?.to_string();
        let mount = url::Url::parse(&url).map_err(|_| bad_url())?.path().trim_end_matches('/').into();
        let id: AgentId = self.about.id.parse().map_err(|fault| SetupError(format!("id: {fault}")))?;
        check_skills(&self.skills)?;

        let card = card::public(&self.about, &self.skills, &url);
        let missing = card.missing();
        if !missing.is_empty() {
            return Err(SetupError(format!("the agent's card needs: {}", missing.join(", "))));
        }
        let profile = card::profile(&self.about, &card)?;
        profile.check().map_err(|refusal| SetupError(format!("a hub would refuse this: {}", refusal.detail)))?;

        let mut keys: HashSet<_> = self.trusted.keys().collect();
        for skill in &self.skills {
            if let Access::Closed(own) = &skill.access {
                keys.extend(own.keys());
            }
        }
        Ok(Agent(Arc::new(Shared {
            id,
            card,
            profile,
            mount,
            signatures: Signatures::new(keys, self.clock.unix_secs()),
            tasks: Arc::new(Tasks::new(self.tasks, self.clock.clone())),
            replies: RateLimiter::new(Rate::per_hour(self.replies_per_hour), self.clock.clone()),
            proxies: self.proxies,
            clock: self.clock,
            skills: self.skills.into_iter().map(Runner::new).collect(),
            trusted: self.trusted,
        })))
    }
}

fn check_skills(skills: &[Skill]) -> Result<(), SetupError> {
    let mut ids = HashSet::new();
    for skill in skills {
        let id = &skill.card.id;
        let fault = |what: &str| Err(SetupError(format!("skill {id:?}: {what}")));
        let is_word = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        if !is_word || !(1..=MAX_SKILL_ID_BYTES).contains(&id.len()) {
            return fault(&format!("an id has 1 to {MAX_SKILL_ID_BYTES} letters, digits, _ and -"));
        }
        if !ids.insert(id) {
            return fault("another skill has that id");
        }
        match skill.card.example_input().map(|input| skill.lacking(&input)) {
            None => return fault("it needs an example, from which callers make their first request"),
            Some(lacking) if lacking.is_empty() => {}
            Some(lacking) => return fault(&format!("its first example lacks: {}", lacking.join(", "))),
        }
    }
    Ok(())
}
