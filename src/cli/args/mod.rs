//! The command line's grammar. The comments here are its `--help`.

mod groups;
mod mission;
mod options;
mod task;

pub use groups::with_grouped_help;
pub use mission::{MissionVerb, StartArgs};
pub use options::{
    AddArgs, Afterwards, ArchiveArgs, ForecastArgs, GraphFormat, ImportArgs, Jobs, Json, LogsArgs, MergeArgs, PlanArgs,
    RunArgs, SchemaOf, SyncArgs, TellArgs,
};
pub use task::TaskVerb;

use crate::base::units::Millis;
use crate::board::Status;
use clap::{ArgGroup, Parser, Subcommand};
use std::path::PathBuf;

const EXAMPLES: &str = "Examples:
  dagboard demo              try it in a temporary folder
  dagboard run plan.yaml     run a plan on the board
  dagboard                   open the board
  dagboard inbox             list what needs you

Exit codes: 0 success, 1 refused or failed, 2 bad input, 3 held for a person, 4 the board is unusable, 124 timed out";

/// A kanban board that runs a graph of agents and long jobs. With no command, opens the board.
#[derive(Parser)]
#[command(name = "dagboard", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Cli {
    /// Use DIR as the project root and the current folder
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub directory: Option<PathBuf>,
    /// Open one inbox over all of your boards
    #[arg(long)]
    pub all: bool,
    #[command(subcommand)]
    pub verb: Option<Verb>,
}

#[derive(Subcommand)]
pub enum Verb {
    /// Take a tour in a temporary folder, from an idea to merged code
    #[command(after_help = "Example:\n  dagboard demo --mission")]
    Demo {
        /// Run only its plan, with progress lines, and answer its question
        #[arg(long)]
        headless: bool,
        /// Show a coordinator that plans rounds until a rubric is met
        #[arg(long)]
        mission: bool,
    },
    /// Submit a plan and run it
    #[command(after_help = "Example:\n  dagboard run plan.yaml -j 8 --headless")]
    Run(RunArgs),
    /// Add a plan to the board without starting it
    #[command(after_help = "Example:\n  dagboard submit plan.yaml")]
    Submit {
        #[command(flatten)]
        plan: PlanArgs,
        /// Start a new mission instead of continuing the one of that name
        #[arg(long)]
        fresh: bool,
    },
    /// Check a plan and show its stages
    #[command(after_help = "Example:\n  dagboard check plan.yaml")]
    Check {
        #[command(flatten)]
        plan: PlanArgs,
        #[command(flatten)]
        json: Json,
    },
    /// Add one task and print its id
    #[command(
        after_help = "Examples:\n  dagboard add --id test --parent build -- cargo test\n  dagboard add --agent claude --goal \"Fix the flaky test\""
    )]
    Add(Box<AddArgs>),
    /// Change a task that is not running; with no --set, in $EDITOR
    #[command(
        after_help = "Examples:\n  dagboard edit api --set priority=5 --set parents=schema,auth\n  dagboard edit api --set timeout="
    )]
    Edit {
        /// The task
        id: String,
        /// A field of a plan's task; no value clears it; may be repeated
        #[arg(long, value_name = "FIELD=VALUE")]
        set: Vec<String>,
    },
    /// Keep tasks in todo until they are released
    #[command(after_help = "Example:\n  dagboard hold i18n")]
    Hold {
        /// The tasks
        #[arg(required = true)]
        ids: Vec<String>,
    },
    /// Let held tasks start
    #[command(after_help = "Example:\n  dagboard release i18n --with-parents")]
    Release {
        /// The tasks
        #[arg(required = true)]
        ids: Vec<String>,
        /// Also release what they wait for
        #[arg(long)]
        with_parents: bool,
    },
    /// Hide finished tasks from the screen and from `list`
    #[command(after_help = "Examples:\n  dagboard archive --done\n  dagboard archive --undo")]
    Archive(ArchiveArgs),
    /// Host the board without a screen
    #[command(after_help = "Example:\n  dagboard serve -j 8")]
    Serve {
        #[command(flatten)]
        jobs: Jobs,
        /// Leave once every mission has ended
        #[arg(long)]
        until_done: bool,
        #[arg(long, hide = true)]
        detach: bool,
    },
    /// End the host; running attempts go on
    #[command(after_help = "Example:\n  dagboard stop --now")]
    Stop {
        /// Interrupt the running attempts too
        #[arg(long)]
        now: bool,
    },
    /// List tasks, each with why it is not finished
    #[command(after_help = "Example:\n  dagboard list --status blocked --json")]
    List {
        /// Only tasks with this status; may be repeated
        #[arg(long, value_delimiter = ',', ignore_case = true)]
        status: Vec<Status>,
        /// Also the archived tasks
        #[arg(long)]
        all: bool,
        /// Only this mission's tasks
        #[arg(long, value_name = "NAME")]
        mission: Option<String>,
        /// As they were after this event, or at a time such as 02:00, 8h or "2026-01-05 23:10"
        #[arg(long, value_name = "SEQ|TIME")]
        at: Option<String>,
        #[command(flatten)]
        json: Json,
    },
    /// Show one task
    #[command(after_help = "Example:\n  dagboard show notes/draft --json")]
    Show {
        /// MISSION/ID, or an id that only one mission has
        id: String,
        #[command(flatten)]
        json: Json,
    },
    /// List what needs you, with the command for each
    #[command(after_help = "Example:\n  dagboard inbox")]
    Inbox {
        /// Of all of your boards
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        json: Json,
    },
    /// Print one line on the board, for a prompt or a status bar
    #[command(after_help = "Example:\n  dagboard status --all")]
    Status {
        /// A line for each of your boards
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        json: Json,
    },
    /// Say how long the work goes on by itself, and where it will stop
    #[command(after_help = "Example:\n  dagboard forecast -j 8 --answered currency")]
    Forecast(ForecastArgs),
    /// Sum up what has happened since you last looked
    #[command(after_help = "Example:\n  dagboard digest --since 8h")]
    Digest {
        /// From a time such as 23:10 or "2026-01-05 23:10", or from this long ago
        #[arg(long, value_name = "TIME|DURATION")]
        since: Option<String>,
        #[command(flatten)]
        json: Json,
    },
    /// Print a task's log
    #[command(after_help = "Example:\n  dagboard logs build -f")]
    Logs(LogsArgs),
    /// Print what has happened on the board
    #[command(after_help = "Example:\n  dagboard events --since 120 -f --json")]
    Events {
        /// Keep printing new events
        #[arg(short, long)]
        follow: bool,
        /// Only events after this sequence number
        #[arg(long, value_name = "SEQ", default_value_t = 0)]
        since: u64,
        #[command(flatten)]
        json: Json,
    },
    /// Answer a blocked task or, ahead, an `ask`; correct an assumption; or send work in review back with feedback
    #[command(after_help = "Example:\n  dagboard unblock draft --context \"Use version 2.1\"")]
    Unblock {
        /// The blocked task
        id: String,
        /// The answer
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        context: Option<String>,
        /// Read the answer from a file; - is standard input
        #[arg(long, value_name = "FILE", conflicts_with = "context")]
        context_file: Option<PathBuf>,
        /// The answer is provisional: work goes on, and lands only once you confirm it
        #[arg(long)]
        assume: bool,
        /// Answer only this question or assumption, by its number in `inbox`
        #[arg(long, value_name = "N")]
        request: Option<u64>,
    },
    /// Accept a task in review, confirm an assumption, grant what an agent asks, or override a NEEDS_WORK or a breach
    #[command(
        after_help = "Examples:\n  dagboard approve draft\n  dagboard approve fix --always --prefix \"cargo test\""
    )]
    Approve {
        /// The task
        id: String,
        /// Also grant its agent that very command or path from now on
        #[arg(long)]
        always: bool,
        /// With --always, grant every command that starts with these words
        #[arg(long, value_name = "WORDS", requires = "always")]
        prefix: Option<String>,
        /// Only if it still waits on this request, as `inbox` numbers it
        #[arg(long, value_name = "N")]
        request: Option<u64>,
    },
    /// Refuse what an agent asks
    #[command(after_help = "Example:\n  dagboard deny fix --context \"Do not push; the board merges\"")]
    Deny {
        /// The task
        id: String,
        /// Why, or what to do instead
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        context: Option<String>,
    },
    /// List or revoke what `approve --always` has granted
    #[command(after_help = "Examples:\n  dagboard grants\n  dagboard grants --revoke 42")]
    Grants {
        /// The grants to revoke, by their numbers
        #[arg(long, value_name = "N", num_args = 1.., conflicts_with = "json")]
        revoke: Vec<u64>,
        #[command(flatten)]
        json: Json,
    },
    /// Say something to an agent
    #[command(
        override_usage = "dagboard tell [OPTIONS] <ID> <TEXT>\n       dagboard tell [OPTIONS] --mission <NAME> <TEXT>",
        after_help = "Examples:\n  dagboard tell fix \"Keep the old flag too\"\n  dagboard tell --mission notes \"Stop, the API is changing\" --interrupt"
    )]
    Tell(TellArgs),
    /// Go on with a task's conversation in its agent's own interface
    #[command(after_help = "Example:\n  dagboard takeover fix")]
    Takeover {
        /// The task
        id: String,
        /// What to do when you leave that interface [default: ask]
        #[arg(long, value_name = "CHOICE", ignore_case = true)]
        then: Option<Afterwards>,
    },
    /// Cancel tasks, and return once their processes are gone
    #[command(after_help = "Example:\n  dagboard cancel build --cascade --reason \"wrong branch\"")]
    Cancel {
        /// The tasks
        #[arg(required = true)]
        ids: Vec<String>,
        /// Also cancel everything that depends on them
        #[arg(long)]
        cascade: bool,
        /// Why, for the record
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
    /// Give failed or cancelled tasks fresh attempts, or end a wait for a limit
    #[command(
        after_help = "Examples:\n  dagboard retry --failed\n  dagboard retry draft --context \"The review found two typos\""
    )]
    #[command(group(ArgGroup::new("which").required(true).args(["ids", "failed"])))]
    Retry {
        /// The tasks
        ids: Vec<String>,
        /// Every failed task
        #[arg(long)]
        failed: bool,
        /// Words for the next attempt; with them, a done task can be reopened
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        context: Option<String>,
        /// Hand the work to this agent
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
    },
    /// Correct an answer or reopen a task, and do again all that built on it
    #[command(after_help = "Example:\n  dagboard redo currency --context \"Euros, not dollars\" --dry-run")]
    Redo {
        /// The task
        id: String,
        /// The right answer, or what to change
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, required_unless_present = "dry_run")]
        context: Option<String>,
        /// Only show what would run again
        #[arg(long)]
        dry_run: bool,
    },
    /// Mark a task that is not running as done
    #[command(after_help = "Example:\n  dagboard resolve deploy --result \"Deployed by hand\"")]
    Resolve {
        /// The task
        id: String,
        /// Its result, for its children
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        result: String,
    },
    /// Wait until the work is finished or needs a person
    #[command(after_help = "Example:\n  dagboard wait --mission notes --timeout 10m")]
    Wait {
        /// The tasks [default: every open mission; inside an attempt, what it spawned]
        ids: Vec<String>,
        /// Wait for this mission
        #[arg(long, value_name = "NAME", conflicts_with = "ids")]
        mission: Option<String>,
        /// Give up after this long, with exit code 124
        #[arg(long, value_name = "DURATION")]
        timeout: Option<Millis>,
        /// Print the awaited tasks, with their results, as JSON
        #[arg(long)]
        json: bool,
    },
    /// Start, read and steer missions
    #[command(subcommand, after_help = "Example:\n  dagboard mission pause notes")]
    Mission(MissionVerb),
    /// For a worker: read its task, and report on it
    #[command(subcommand, after_help = "Example:\n  dagboard task block \"Which version?\"")]
    Task(TaskVerb),
    /// Draw the graph
    #[command(after_help = "Example:\n  dagboard graph --format dot | dot -Tsvg > graph.svg")]
    Graph {
        /// The notation
        #[arg(long, default_value = "text", ignore_case = true, conflicts_with = "json")]
        format: GraphFormat,
        /// Draw the text with one row a task [default: only where boxes are wider than the terminal]
        #[arg(long, conflicts_with = "json")]
        rails: bool,
        /// Only this mission's tasks
        #[arg(long, value_name = "NAME")]
        mission: Option<String>,
        #[command(flatten)]
        json: Json,
    },
    /// Show the changes in a task's worktree
    #[command(after_help = "Example:\n  dagboard diff api --all")]
    Diff {
        /// The task
        id: String,
        /// Include its parents' work: all that `merge` would bring
        #[arg(long)]
        all: bool,
        /// Only sum the changes up, file by file
        #[arg(long)]
        stat: bool,
        #[command(flatten)]
        json: Json,
    },
    /// Merge done work, once it passes its checks on the target as that now stands
    #[command(after_help = "Example:\n  dagboard merge api docs --squash")]
    Merge(MergeArgs),
    /// Run a task's checks on variants of its change: with the old tests, and with the old code
    #[command(after_help = "Example:\n  dagboard prove api --hunks")]
    Prove {
        /// The task
        id: String,
        /// Also take out one hunk at a time, up to 40, to find those that no check notices
        #[arg(long)]
        hunks: bool,
        #[command(flatten)]
        json: Json,
    },
    /// Open or update the pull request of a done task
    #[command(after_help = "Examples:\n  dagboard pr api --draft\n  dagboard pr --refresh")]
    Pr {
        /// The task
        #[arg(required_unless_present = "refresh")]
        id: Option<String>,
        /// Open it as a draft
        #[arg(long)]
        draft: bool,
        /// Run no checks and no hooks but pre-push
        #[arg(long)]
        no_verify: bool,
        /// Ask once how the open pull requests stand, and act on that, as a host does all the time
        #[arg(long, conflicts_with_all = ["draft", "no_verify"])]
        refresh: bool,
    },
    /// Print the folder that a task works in
    #[command(after_help = "Example:\n  dagboard path api")]
    Path {
        /// The task
        id: String,
    },
    /// Open a shell in the folder that a task works in
    #[command(after_help = "Example:\n  dagboard shell api")]
    Shell {
        /// The task
        id: String,
    },
    /// Read a backlog into a paused mission; with no path, list the backlogs of the project
    #[command(
        after_help = "Examples:\n  dagboard import\n  dagboard import specs/001-search/tasks.md --agent claude --dry-run\n  dagboard import TODO.md --hold\n  gh issue list --json number,title,body,state | dagboard import -"
    )]
    Import(ImportArgs),
    /// Read an imported backlog again, and mark in it what is done here
    #[command(
        after_help = "Examples:\n  dagboard sync --dry-run\n  gh issue list --state all --json number,title,body,state,stateReason | dagboard sync issues --from -"
    )]
    Sync(SyncArgs),
    /// Print a mission as a plan
    #[command(after_help = "Example:\n  dagboard export --mission notes > notes.json")]
    Export {
        /// The mission [default: the only one]
        #[arg(long, value_name = "NAME")]
        mission: Option<String>,
        /// Print a fixture that replays what happened
        #[arg(long)]
        fixture: bool,
    },
    /// Run a fixture on a virtual clock and print the last screen
    #[command(after_help = "Example:\n  dagboard replay fixtures/unblock.yaml --size 80x24")]
    Replay {
        /// The fixture
        fixture: PathBuf,
        /// The screen's size [default: the fixture's, else 120x36]
        #[arg(long, value_name = "COLUMNSxROWS")]
        size: Option<crate::replay::Size>,
        /// Also write the last screen as a picture
        #[arg(long, value_name = "FILE")]
        svg: Option<PathBuf>,
        #[command(flatten)]
        json: Json,
    },
    /// Write starter settings for the agent programs on PATH
    #[command(after_help = "Example:\n  dagboard init")]
    Init,
    /// List the roster
    #[command(after_help = "Example:\n  dagboard agents --json")]
    Agents(Json),
    /// Check the store, the settings and the agents
    #[command(after_help = "Example:\n  dagboard doctor")]
    Doctor {
        /// When both copies of the board are damaged, keep what is still whole
        #[arg(long)]
        salvage: bool,
        #[command(flatten)]
        json: Json,
    },
    /// Free the logs of ended missions, and clean worktrees of finished tasks
    #[command(after_help = "Example:\n  dagboard gc --older-than 7d --dry-run")]
    Gc {
        /// Only show what would be freed
        #[arg(long)]
        dry_run: bool,
        /// Only tasks that finished at least this long ago
        #[arg(long, value_name = "DURATION")]
        older_than: Option<Millis>,
        /// Also delete the branches that are merged
        #[arg(long)]
        branches: bool,
        /// Also free the worktrees that would be kept. Edits become part of the task's work, and ignored files are deleted
        #[arg(long)]
        force: bool,
    },
    /// Print a shell's completions
    #[command(
        after_help = "Example:\n  dagboard completions bash > ~/.local/share/bash-completion/completions/dagboard"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(after_help = "Example:\n  dagboard man > ~/.local/share/man/man1/dagboard.1")]
    Man,
    /// Print the JSON Schema of plans or of settings
    #[command(after_help = "Example:\n  dagboard schema plan > plan.schema.json")]
    Schema {
        /// Which files it describes
        of: SchemaOf,
    },
    /// Serve the board's tools over MCP on standard input and output
    #[command(after_help = "Example:\n  claude mcp add board -- dagboard mcp")]
    Mcp,
    #[command(hide = true)]
    Merger { task: u32 },
    #[command(hide = true)]
    Follower,
    #[command(hide = true)]
    Trials { task: Option<u32> },
    #[command(hide = true)]
    Keeper {
        #[arg(long)]
        checks: bool,
        #[arg(required_unless_present_any = ["on_node", "checks"])]
        ledger: Option<PathBuf>,
        #[arg(long)]
        on_node: bool,
    },
}
