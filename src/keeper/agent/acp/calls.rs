//! Reading an ACP program's calls to its tools.

use super::messages::{CallContent, ToolCall, ToolInput, ToolKind};
use crate::base::text;
use crate::board::steering::Act;
use crate::keeper::agent::Setting;
use crate::keeper::agent::transcript::diff;
use crate::settings::{Program, Tool};
use serde::Deserialize;
use std::path::Path;

/// Whoever can write to one of these can have a program run a command, so `edit` does not cover them.
const CONFIGURATION: [&str; 6] = [".git", ".gemini", ".qwen", ".opencode", "opencode.json", "opencode.jsonc"];

impl ToolCall {
    /// With what `earlier` had of the fields that this leaves out.
    pub fn after(self, earlier: ToolCall) -> ToolCall {
        ToolCall {
            tool_call_id: self.tool_call_id,
            title: self.title.or(earlier.title),
            kind: self.kind.or(earlier.kind),
            status: self.status.or(earlier.status),
            raw_input: self.raw_input.or(earlier.raw_input),
            content: self.content.or(earlier.content),
            locations: self.locations.or(earlier.locations),
        }
    }

    pub fn title(&self) -> &str {
        self.title.as_deref().unwrap_or_default()
    }

    /// `None` if it has one that cannot be read.
    pub fn input(&self) -> Option<ToolInput> {
        let object = self.raw_input.as_ref().filter(|input| input.is_object());
        object.map_or(Some(ToolInput::default()), |input| ToolInput::deserialize(input).ok())
    }

    pub fn output(&self) -> String {
        let texts = self.content.iter().flatten().filter_map(|part| match part {
            CallContent::Content { content } => content.text.as_deref(),
            _ => None,
        });
        Vec::from_iter(texts).join("\n")
    }

    pub fn change(&self) -> String {
        let diffs = self.content.iter().flatten().filter_map(|part| match part {
            CallContent::Diff { old_text, new_text, .. } => {
                Some(diff(old_text.as_deref().unwrap_or(""), new_text.as_deref().unwrap_or("")))
            }
            _ => None,
        });
        Some(String::from_iter(diffs)).filter(|all| !all.is_empty()).or_else(|| self.input()?.diff).unwrap_or_default()
    }

    /// The name of the board's tool that it calls. A command's title is its text, which the model chooses, so the
    /// kind must fit too.
    pub fn board_tool(&self, program: Program) -> Option<&str> {
        let tool = match program {
            Program::Opencode => self.title().strip_prefix("board_"),
            Program::Gemini | Program::Qwen => {
                self.title().split_once(" (board MCP Server)").map(|(tool, _)| tool).filter(|tool| !tool.contains(' '))
            }
            _ => self.title().strip_prefix("mcp__board__"),
        };
        tool.filter(|_| self.kind.is_none_or(|kind| kind == ToolKind::Other))
    }

    pub(super) fn act(&self, setting: Setting) -> Act {
        self.known_act(setting).unwrap_or_else(|| Act::Other {
            tool: self.title().to_owned(),
            input: self.raw_input.as_ref().map(ToString::to_string).unwrap_or_default(),
        })
    }

    fn known_act(&self, setting: Setting) -> Option<Act> {
        let input = self.input()?;
        let in_diffs = self.content.iter().flatten().filter_map(|part| match part {
            CallContent::Diff { path, .. } => Some(path),
            _ => None,
        });
        let located = self.locations.iter().flatten().map(|location| &location.path);
        let named = in_diffs.chain(located).chain(&input.filepath).chain(&input.file_path);
        let mut paths: Vec<String> = named.map(|path| setting.guard.place(path)).collect();
        paths.sort();
        paths.dedup();
        match self.kind? {
            ToolKind::Execute => {
                let command = input.command.as_deref().unwrap_or(self.title());
                // Run elsewhere it is another command, which no grant covers.
                let folder = input.cwd.map(|folder| setting.guard.place(&folder)).filter(|folder| !folder.is_empty());
                let prefix = folder.map(|folder| format!("cd {} && ", text::shell_word(&folder)));
                Some(Act::Command(prefix.unwrap_or_default() + command))
            }
            ToolKind::Edit if !paths.is_empty() => Some(Act::Edit { paths, change: self.change() }),
            // A grant to edit a file outside the folder is none to remove it, and a move has to name both its ends.
            kind @ (ToolKind::Delete | ToolKind::Move)
                if paths.len() > usize::from(kind == ToolKind::Move)
                    && paths.iter().all(|path| Path::new(path).is_relative()) =>
            {
                Some(Act::Edit { paths, change: self.change() })
            }
            ToolKind::Fetch => Some(Act::Fetch(input.url.unwrap_or(self.title().to_owned()))),
            _ => None,
        }
    }
}

/// These programs ask about everything, so `tools` is enforced here.
pub(super) fn is_within_tools(act: &Act, setting: Setting) -> bool {
    let agent = &setting.agent.settings;
    let is_plain = |path: &String| {
        Path::new(path).is_relative()
            && !setting.guard.forbids(path)
            && (agent.has(Tool::Shell) || !path.split('/').any(|part| CONFIGURATION.contains(&part)))
    };
    match act {
        Act::Command(_) => agent.has(Tool::Shell),
        Act::Edit { paths, .. } => agent.has(Tool::Edit) && paths.iter().all(is_plain),
        Act::Fetch(_) => agent.has(Tool::Web),
        Act::Other { .. } => false,
    }
}
