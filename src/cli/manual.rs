//! What the program prints about itself: completions, the man page and JSON Schemas.

use super::args::{Cli, SchemaOf};
use super::output;
use crate::base::error::{Error, Result};
use crate::plan::file::PlanFile;
use crate::settings::file::SettingsFile;
use clap::CommandFactory;
use clap_mangen::Man;

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "dagboard", &mut script);
    output::write(&String::from_utf8_lossy(&script));
    Ok(())
}

/// One page, with every command's help in it.
pub fn man() -> Result<()> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let man = Man::new(root.clone());
    let mut page = Vec::new();
    let sections = [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_options_section,
        Man::render_extra_section,
    ];
    sections.iter().try_for_each(|render| render(&man, &mut page)).map_err(Error::refused)?;
    let mut page = String::from_utf8_lossy(&page).into_owned() + ".SH COMMANDS\n";
    let mut pending: Vec<clap::Command> = root.get_subcommands().cloned().collect();
    pending.reverse();
    while let Some(command) = pending.pop() {
        if !command.is_hide_set() {
            let help = command.clone().term_width(72).render_help().to_string();
            let lines = help
                .lines()
                .map(|line| format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq")));
            page += &format!(
                ".SS \"{}\"\n.nf\n{}.fi\n",
                command.get_bin_name().unwrap_or(command.get_name()),
                lines.collect::<String>()
            );
            pending.extend(command.get_subcommands().cloned().collect::<Vec<_>>().into_iter().rev());
        }
    }
    output::write(&page);
    Ok(())
}

pub fn schema(of: SchemaOf) -> Result<()> {
    let mut schema = match of {
        SchemaOf::Plan => schemars::schema_for!(PlanFile),
        SchemaOf::Settings => schemars::schema_for!(SettingsFile),
    };
    if let Some(properties) = schema.get_mut("properties").and_then(|properties| properties.as_object_mut()) {
        properties.insert(
            "$schema".to_owned(),
            serde_json::json!({"type": "string", "description": "Where editors find this schema."}),
        );
    }
    output::json(&schema);
    Ok(())
}
