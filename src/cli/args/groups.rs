//! The verbs in `dagboard --help`, grouped by what a person wants to do.

use clap::Command;

const GROUPS: [(&str, &str); 8] = [
    ("Every day", "add inbox unblock approve diff merge digest list show logs"),
    ("Get started", "demo init doctor"),
    ("Start work", "run check submit import sync mission"),
    ("Steer it", "tell deny takeover edit hold release cancel retry redo resolve grants"),
    ("Leave it running", "forecast status serve stop wait"),
    ("Look closer, and tidy up", "graph events path shell prove pr agents archive gc export"),
    ("For workers and agents", "task mcp"),
    ("Tools", "replay schema completions man"),
];

/// clap has one list of subcommands, so each group is laid out as the help of a command of its own.
pub fn with_grouped_help(root: Command) -> Command {
    let section = |(heading, names): (&str, &str)| {
        let verbs = names.split(' ').filter_map(|name| root.find_subcommand(name)).zip(0..);
        let mut group = Command::new("group")
            .subcommands(verbs.map(|(verb, position)| verb.clone().display_order(position)))
            .disable_help_subcommand(true)
            .max_term_width(100)
            .help_template("{subcommands}");
        format!("{heading}:\n  {}\n\n", group.render_help().to_string().trim())
    };
    let sections = GROUPS.map(section).concat();
    root.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{sections}Options:\n{{options}}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_verb_is_in_one_group() {
        let root = crate::cli::args::Cli::command();
        let mut verbs: Vec<&str> =
            root.get_subcommands().filter(|verb| !verb.is_hide_set()).map(|verb| verb.get_name()).collect();
        let mut grouped: Vec<&str> = super::GROUPS.iter().flat_map(|(_, names)| names.split(' ')).collect();
        verbs.sort();
        grouped.sort();
        assert_eq!(grouped, verbs);
    }
}
