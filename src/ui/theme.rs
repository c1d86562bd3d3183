//! Colours by role, and what a terminal can show of them.

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::board::Status;
use crate::board::away::NeedKind;
use crate::document::{FromNode, Node, Problems, Source, Written, record};
use ratatui::style::{Color, Style};
use std::path::Path;
use std::str::FromStr;

const SHIPPED: [(&str, &str); 6] = [
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    ("high-contrast", include_str!("../../themes/high-contrast.toml")),
    ("catppuccin", include_str!("../../themes/catppuccin.toml")),
    ("gruvbox", include_str!("../../themes/gruvbox.toml")),
    ("basic", include_str!("../../themes/basic.toml")),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum ColourDepth {
    Mono,
    Sixteen,
    Indexed,
    #[default]
    Full,
}

/// A status's sign. No font needs more than the common symbols for them.
pub fn glyph(status: Status) -> &'static str {
    match status {
        Status::Todo => "○",
        Status::Ready => "◇",
        Status::Running => "●",
        Status::Blocked => "?",
        Status::Failed => "✗",
        Status::Done => "✓",
        Status::Cancelled => "⊘",
    }
}

/// A need's sign, and its heading on the board.
pub fn need_glyph(kind: NeedKind) -> (&'static str, &'static str) {
    match kind {
        NeedKind::Permission => ("!", "permission"),
        NeedKind::Assumption => ("≈", "assumed"),
        NeedKind::Question => ("?", "question"),
        NeedKind::Budget => ("$", "budget"),
        NeedKind::Failure => ("✗", "failed"),
        NeedKind::StoppedMerge => ("≠", "not merged"),
        NeedKind::Review => ("◎", "review"),
        NeedKind::Notice => ("~", "quiet"),
        NeedKind::ToMerge => ("↑", "to merge"),
    }
}

#[derive(Clone, Copy, Debug)]
struct Colour(Color);

impl FromStr for Colour {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = if text.eq_ignore_ascii_case("default") { Ok(Color::Reset) } else { text.trim().parse() };
        parsed
            .map(Colour)
            .map_err(|_| format!("`{text}` is not a colour: write #rrggbb, 0 to 255, a name such as red, or default"))
    }
}

impl std::fmt::Display for Colour {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, Debug, serde::Serialize, schemars::JsonSchema)]
struct Base(usize);

impl FromNode for Base {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        let choices: Vec<(&str, Base)> = SHIPPED.iter().enumerate().map(|(at, (name, _))| (*name, Base(at))).collect();
        crate::document::word(node, problems, &choices)
    }
}

record! {
    struct ThemeFile {
        base | "extends" | "inherits": Base,
        background: Written<Colour>,
        text: Written<Colour>,
        muted: Written<Colour>,
        border: Written<Colour>,
        accent: Written<Colour>,
        selection: Written<Colour>,
        todo: Written<Colour>,
        ready: Written<Colour>,
        running: Written<Colour>,
        blocked: Written<Colour>,
        failed: Written<Colour>,
        done: Written<Colour>,
        cancelled: Written<Colour>,
        critical: Written<Colour>,
    }
}

fn shipped(name: &str) -> Option<ThemeFile> {
    let (name, text) =
        SHIPPED.iter().find(|(shipped, _)| shipped.eq_ignore_ascii_case(&name.replace([' ', '_'], "-")))?;
    Source { name: (*name).to_owned(), text: (*text).to_owned() }.read().ok()
}

#[derive(Clone, Debug, Default)]
pub struct Theme {
    pub base: Style,
    pub muted: Style,
    pub border: Style,
    pub accent: Style,
    pub selected: Style,
    pub critical: Style,
    statuses: [Style; 7],
    pub depth: ColourDepth,
    pub is_ascii: bool,
}

impl Theme {
    /// `choice` is `auto`, a shipped name, or a path from `folder`. `is_light` is asked only if it matters.
    pub fn load(choice: &str, folder: &Path, depth: ColourDepth, is_light: impl Fn() -> bool) -> Result<Theme> {
        let automatic = || {
            let suited =
                shipped(if depth > ColourDepth::Sixteen && is_light() { "light" } else { "dark" }).unwrap_or_default();
            let own = Some(Written(Colour(Color::Reset)));
            ThemeFile { background: own, text: own, ..suited }
        };
        let file = match shipped(choice) {
            _ if choice.eq_ignore_ascii_case("auto") => automatic(),
            Some(file) => file,
            None if !choice.contains(['/', '.']) && !folder.join(choice).is_file() => {
                let names = text::listed(SHIPPED.map(|(name, _)| name), 10);
                return Err(Error::bad_input(format!("unknown theme `{choice}`"))
                    .hint(format!("use auto, a file's path, or one of {names}")));
            }
            None => {
                let own: ThemeFile = Source::open(&folder.join(choice))?.read()?;
                let base = own.base.and_then(|base| shipped(SHIPPED[base.0].0));
                own.or(&base.unwrap_or_else(automatic))
            }
        };
        Ok(Theme::of(&file, depth))
    }

    fn of(file: &ThemeFile, depth: ColourDepth) -> Theme {
        let basic = shipped("basic").unwrap_or_default();
        let colour = |role: fn(&ThemeFile) -> Option<Written<Colour>>| {
            let of = |file| role(file).map_or(Color::Reset, |written| written.0.0);
            match (depth, of(file)) {
                (ColourDepth::Mono, _) => Color::Reset,
                // The nearest of sixteen colours would often be the same for two roles.
                (ColourDepth::Sixteen, Color::Rgb(..) | Color::Indexed(16..)) => of(&basic),
                (_, colour) => colour,
            }
        };
        let ink = |role| Style::new().fg(colour(role));
        let quiet = |role| if colour(role) == Color::Reset { Style::new().dim() } else { ink(role) };
        let selection = colour(|file| file.selection);
        Theme {
            base: ink(|file| file.text).bg(colour(|file| file.background)),
            muted: quiet(|file| file.muted),
            border: quiet(|file| file.border),
            accent: ink(|file| file.accent),
            selected: if selection == Color::Reset { Style::new().reversed() } else { Style::new().bg(selection) },
            critical: ink(|file| file.critical),
            statuses: [
                ink(|file| file.todo),
                ink(|file| file.ready),
                ink(|file| file.running),
                ink(|file| file.blocked),
                ink(|file| file.failed),
                ink(|file| file.done),
                quiet(|file| file.cancelled),
            ],
            depth,
            is_ascii: false,
        }
    }

    pub fn status(&self, status: Status) -> Style {
        self.statuses[status as usize]
    }

    pub fn need(&self, kind: NeedKind) -> Style {
        match kind {
            NeedKind::Permission => self.critical,
            NeedKind::Question | NeedKind::Budget | NeedKind::Notice => self.warning(),
            NeedKind::Failure | NeedKind::StoppedMerge => self.error(),
            NeedKind::Assumption => self.accent,
            NeedKind::Review => self.status(Status::Ready),
            NeedKind::ToMerge => self.status(Status::Done),
        }
    }

    /// For a view that lies behind an overlay.
    pub fn dimmed(&self) -> Style {
        self.border.not_bold().not_reversed().bg(self.base.bg.unwrap_or_default())
    }

    pub fn warning(&self) -> Style {
        self.status(Status::Blocked)
    }

    pub fn error(&self) -> Style {
        self.status(Status::Failed)
    }
}
