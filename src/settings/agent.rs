//! An agent on the roster, and what its settings come to.

use super::codex_args::CodexArgs;
use super::file::{AgentEntry, AgentKind, PricesEntry, Tool};
use super::programs::{Facts, Metering, Program};
use crate::base::text::listed;
use crate::base::units::{Cost, Millis};
use crate::board::logins::Percent;
use crate::board::mission::Budget;
use crate::board::setup::{AgentRules, Hearing};
use crate::plan::file::{BudgetEntry, Run};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use strum::VariantArray;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub kind: AgentKind,
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub description: Option<String>,
    pub model: Option<String>,
    /// `None` if the settings do not say.
    pub tools: Option<Vec<Tool>>,
    pub instructions: Option<String>,
    pub can_spawn: bool,
    pub concurrency: Option<usize>,
    pub budget: Budget,
    pub may_ask: bool,
    pub permission_timeout: Option<Millis>,
    pub skills: bool,
    pub mcp_servers: bool,
    pub network: bool,
    pub prices: Option<Prices>,
    pub pass_env: Vec<String>,
    pub reserve: Option<Percent>,
    pub overage: bool,
    pub fallback: Vec<String>,
    pub escalate: Option<String>,
}

impl Agent {
    pub fn of_kind(kind: AgentKind) -> Agent {
        Agent {
            kind,
            command: vec![kind.name().to_owned()],
            args: Vec::new(),
            description: None,
            model: None,
            tools: None,
            instructions: None,
            can_spawn: false,
            concurrency: None,
            budget: Budget::default(),
            may_ask: true,
            permission_timeout: None,
            skills: false,
            mcp_servers: false,
            network: false,
            prices: None,
            pass_env: Vec::new(),
            reserve: None,
            overage: true,
            fallback: Vec::new(),
            escalate: None,
        }
    }

    pub fn tools(&self) -> &[Tool] {
        self.tools.as_deref().unwrap_or(&[Tool::Read, Tool::Edit])
    }

    /// Its line on a roster.
    pub fn introduction(&self, name: &str) -> String {
        let description = self.description.as_ref().map(|text| format!(": {text}")).unwrap_or_default();
        let tools = match (self.kind, self.tools()) {
            (AgentKind::Command, _) => String::new(),
            (_, []) => " (no tools)".to_owned(),
            (_, tools) => format!(" (tools: {})", listed(tools.iter().map(|tool| tool.name()), 10)),
        };
        format!("{name}{description}{tools}")
    }

    pub fn has(&self, tool: Tool) -> bool {
        self.tools().contains(&tool)
    }

    /// One with no tools is meant to have the board's and nothing else.
    pub fn asks(&self) -> bool {
        self.may_ask && !self.tools().is_empty()
    }

    pub fn program(&self) -> Program {
        Program::of(self.kind, &self.command)
    }

    pub fn facts(&self) -> Facts {
        self.program().facts()
    }

    pub fn hearing(&self) -> Hearing {
        self.facts().hearing
    }

    /// The board knows nothing of what a command agent does, so each has a login of its own.
    pub(super) fn shares_login_with(&self, other: &Agent) -> bool {
        let choosing_args = |agent: &'_ Agent| {
            let chooses = |arg: &String| agent.facts().login_args.iter().any(|word| arg.contains(word));
            agent.args.iter().any(chooses).then(|| agent.args.clone())
        };
        let provider = |agent: &'_ Agent| Some(agent.model.as_ref()?.split_once('/')?.0.to_owned());
        self.kind != AgentKind::Command
            && (self.kind, &self.command) == (other.kind, &other.command)
            && choosing_args(self) == choosing_args(other)
            && (self.kind != AgentKind::Acp || provider(self) == provider(other))
    }

    /// Why its program cannot be held to `budget`.
    pub fn budget_caveats(&self, budget: Budget) -> Vec<&'static str> {
        let Facts { tokens, cost, .. } = self.facts();
        let caveats = match self.kind {
            AgentKind::Command => {
                [Some("a budget of tokens or cost holds only as far as it reports with `dagboard task usage`"); 2]
            }
            _ => [
                (tokens == Metering::Unknown).then_some(
                    "a budget of tokens can be overshot by a whole turn, as it may not tell them as it goes",
                ),
                match (cost, self.prices) {
                    (Metering::ByPrices, None) => {
                        Some("a budget of cost cannot be kept, as it tells none: give it `prices`")
                    }
                    (Metering::Unknown, _) => {
                        Some("a budget of cost can be overshot by a whole turn, and needs `prices` if it tells no cost")
                    }
                    _ => None,
                },
            ],
        };
        let limits = [budget.tokens.is_some(), budget.cost.is_some()];
        let mut caveats =
            Vec::from_iter(caveats.into_iter().zip(limits).filter_map(|(it, is_set)| it.filter(|_| is_set)));
        caveats.dedup();
        caveats
    }

    pub(super) fn rules(&self, login: Option<String>, usual_timeout: Millis) -> AgentRules {
        AgentRules {
            permission_timeout: self.permission_timeout.unwrap_or(usual_timeout),
            is_missing: false,
            login,
            reserve: self.reserve,
            avoids_overage: !self.overage,
            fallback: self.fallback.clone(),
            escalate: self.escalate.clone(),
            description: self.description.clone(),
            can_spawn: self.can_spawn,
            concurrency: self.concurrency,
            budget: self.budget,
            uses_tools: self.kind != AgentKind::Command,
            hearing: self.hearing(),
            is_read_only: !self.has(Tool::Edit) && !self.has(Tool::Shell),
            lacks_shell: self.kind != AgentKind::Command && !self.has(Tool::Shell),
        }
    }

    /// `self` with what `entry` says of it.
    fn with(self, entry: AgentEntry) -> Agent {
        let kind = entry.kind.unwrap_or(self.kind);
        let command = if kind == self.kind { self.command } else { Agent::of_kind(kind).command };
        Agent {
            kind,
            command: entry.command.map_or(command, |command| program(command, kind)),
            args: entry.args.unwrap_or(self.args),
            description: entry.description.or(self.description),
            model: entry.model.or(self.model),
            tools: entry.tools.or(self.tools),
            instructions: entry.instructions.or(self.instructions),
            can_spawn: entry.can_spawn.unwrap_or(self.can_spawn),
            concurrency: entry.concurrency.map(|most| most.get() as usize).or(self.concurrency),
            budget: BudgetEntry::budget(entry.budget).or(self.budget),
            may_ask: entry.may_ask.unwrap_or(self.may_ask),
            permission_timeout: entry.permission_timeout.map(|timeout| timeout.0).or(self.permission_timeout),
            skills: entry.skills.unwrap_or(self.skills),
            mcp_servers: entry.mcp_servers.unwrap_or(self.mcp_servers),
            network: entry.network.unwrap_or(self.network),
            prices: entry.prices.and_then(Prices::of).or(self.prices),
            pass_env: self.pass_env,
            reserve: entry.reserve.map(|reserve| reserve.0).or(self.reserve),
            overage: entry.overage.unwrap_or(self.overage),
            fallback: entry.fallback.map_or(self.fallback, |names| names.into_iter().map(|name| name.value).collect()),
            escalate: entry.escalate.map(|name| name.value).or(self.escalate),
        }
    }
}

/// The board appends its own arguments for all but a command agent, so their command cannot be a shell script.
fn program(command: Run, kind: AgentKind) -> Vec<String> {
    match command {
        Run::Shell(line) if kind != AgentKind::Command => shlex::split(&line).unwrap_or(vec![line]),
        other => other.into_argv(),
    }
}

/// For a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prices {
    pub input: Cost,
    pub cached_input: Cost,
    pub output: Cost,
}

impl Prices {
    fn of(entry: PricesEntry) -> Option<Prices> {
        let input = entry.input?.0;
        Some(Prices { input, cached_input: entry.cached_input.map_or(input, |price| price.0), output: entry.output?.0 })
    }
}

/// The agents that need no settings.
pub(super) fn presets() -> BTreeMap<String, Agent> {
    let agent = |program: &Program| {
        let Facts { kind, preset, .. } = program.facts();
        let (description, command) = preset?;
        let command: Vec<String> = command.iter().map(|word| (*word).to_owned()).collect();
        Some((command[0].clone(), Agent { description: Some(description.to_owned()), command, ..Agent::of_kind(kind) }))
    };
    Program::VARIANTS.iter().filter_map(agent).collect()
}

/// What `entry` makes of the agent that was `known` by its name, and each fault with its cure.
pub(super) fn define(name: &str, known: Option<Agent>, entry: AgentEntry) -> (Agent, Vec<(String, &'static str)>) {
    // `[agents.gemini]` with a command and no kind is the user's own command agent, not the preset.
    let is_replaced = |known: &Agent| {
        known.kind == AgentKind::Acp
            && entry.kind.is_none()
            && entry.command.is_some()
            && presets().get(name) == Some(known)
    };
    let known = known.filter(|known| !is_replaced(known));
    let has_command =
        entry.command.is_some() || known.as_ref().is_some_and(|known| entry.kind.is_none_or(|kind| kind == known.kind));
    let lacks_price = entry.prices.clone().is_some_and(|prices| Prices::of(prices).is_none());
    let agent = known.unwrap_or(Agent::of_kind(AgentKind::Command)).with(entry);
    let mut faults = Vec::new();
    if matches!(agent.kind, AgentKind::Command | AgentKind::Acp) && !has_command {
        faults.push((
            format!("agent `{name}` has no program"),
            "give it `command = [...]`, or `kind = \"claude\"` or \"codex\"",
        ));
    }
    if lacks_price {
        faults.push((
            format!("the prices of agent `{name}` lack `input` or `output`"),
            "give both, in dollars for a million tokens",
        ));
    }
    if let (AgentKind::Codex, Err(refused)) = (agent.kind, CodexArgs::translate(&agent.args)) {
        faults.push((format!("the `args` of agent `{name}` have {refused}"), refused.cure()));
    }
    let is_built_in = matches!(agent.kind, AgentKind::Claude | AgentKind::Codex);
    let ineffective = [
        ("skills", agent.skills && !is_built_in),
        ("mcp_servers", agent.mcp_servers && !is_built_in),
        ("network", agent.network && agent.kind != AgentKind::Codex),
        ("prices", agent.prices.is_some() && !matches!(agent.kind, AgentKind::Codex | AgentKind::Acp)),
        ("reserve", agent.reserve.is_some() && !agent.facts().reports_quota),
        ("overage", !agent.overage && !agent.facts().reports_quota),
        ("permission_timeout", agent.permission_timeout.is_some() && agent.kind == AgentKind::Command),
    ];
    for (key, _) in ineffective.into_iter().filter(|(_, is_ineffective)| *is_ineffective) {
        faults.push((
            format!("`{key}` has no effect on agent `{name}`, which is of kind {}", agent.kind.name()),
            "leave it out",
        ));
    }
    (agent, faults)
}
