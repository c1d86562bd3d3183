//! `sync`: reading a mission's backlog again, and marking in it what is done here.

mod news;
mod write_back;

use super::args::SyncArgs;
use super::backlogs::{Submission, agent_of, say_each};
use super::{Project, output};
use crate::base::error::{Code, Error, Result};
use crate::base::sys;
use crate::base::text::{listed, shell_word};
use crate::board::MissionIx;
use crate::board::plans::{BacklogSource, Format};
use crate::board::shelf::Archive;
use crate::engine::command::Reading;
use crate::plan::import::{self, Backlog, Input, Surroundings};
use crate::settings::Settings;
use write_back::WriteBack;

pub fn run(project: &mut Project, args: SyncArgs) -> Result<Code> {
    let settings = project.settings()?;
    let given = args.from.as_deref().map(Input::open).transpose()?;
    let board = project.archive()?;
    let missions = chosen(project, &board, args.mission.as_deref(), given.as_ref())?;
    let mut code = Code::Success;
    for &mission in &missions {
        let sync = Sync { settings: &settings, board: &board, mission, is_dry_run: args.dry_run };
        let outcome = match &given {
            Some(input) => sync.run(project, input),
            None => sync.open(project).and_then(|input| sync.run(project, &input)),
        };
        let has_nothing_to_read = given.is_none() && sync.is_out_of_reach(project);
        match outcome {
            Ok(()) => {}
            Err(error) if missions.len() == 1 => return Err(error),
            Err(error) if has_nothing_to_read => output::remark("note", error.sentence()),
            // One broken file must not keep the other backlogs from their ticks.
            Err(error) => {
                output::remark("error", &error);
                code = error.code;
            }
        }
    }
    if args.dry_run {
        output::say("this was a dry run, and nothing was changed");
    }
    Ok(code)
}

fn chosen(project: &Project, board: &Archive, name: Option<&str>, given: Option<&Input>) -> Result<Vec<MissionIx>> {
    if let Some(name) = name {
        let mission = board.find_mission(name)?;
        let not_imported = Error::refused(format!("mission {name} was not imported from a backlog"))
            .hint("for a plan, run or submit it again");
        return board[mission].imported_as().map(|_| vec![mission]).ok_or(not_imported);
    }
    let imported: Vec<MissionIx> = board.missions().filter(|&ix| board[ix].imported_as().is_some()).collect();
    let Some(&first) = imported.first() else {
        return Err(
            Error::refused("no mission was imported from a backlog").hint("`dagboard import` lists the backlogs")
        );
    };
    let Some(given) = given.filter(|_| imported.len() > 1) else { return Ok(imported) };
    let file_of = |ix: MissionIx| Some(project.paths.root.join(board[ix].source.as_ref()?.path.as_ref()?));
    // The tags of one Task Master file are several missions.
    let file = given
        .path
        .clone()
        .or_else(|| file_of(first).filter(|_| imported.iter().all(|&ix| file_of(ix) == file_of(first))));
    let its_own: Vec<MissionIx> =
        imported.iter().copied().filter(|&ix| file.is_some() && file_of(ix) == file).collect();
    if its_own.is_empty() {
        let names = listed(imported.iter().map(|&ix| &board[ix].name), 20);
        return Err(Error::bad_input("several missions were imported, and --from does not say which this is for")
            .hint(format!("name one of {names}")));
    }
    Ok(its_own)
}

/// The sync of one mission.
struct Sync<'a> {
    settings: &'a Settings,
    /// As it was before any mission's sync.
    board: &'a Archive,
    mission: MissionIx,
    is_dry_run: bool,
}

impl Sync<'_> {
    fn name(&self) -> &str {
        &self.board[self.mission].name
    }

    fn source(&self) -> Option<&BacklogSource> {
        self.board[self.mission].source.as_ref()
    }

    fn home(&self, project: &Project) -> Option<std::path::PathBuf> {
        Some(project.paths.root.join(self.source()?.path.as_ref()?))
    }

    /// Whether it never had a file, or has ended and its file has been put away.
    fn is_out_of_reach(&self, project: &Project) -> bool {
        self.home(project).is_none_or(|home| self.board[self.mission].end.is_some() && !home.exists())
    }

    fn open(&self, project: &Project) -> Result<Input> {
        let name = self.name();
        let command = format!("dagboard sync {} --from", shell_word(name));
        match (self.home(project), self.source()) {
            (Some(home), _) if home.exists() => Input::open(&home),
            (Some(home), _) => {
                Err(Error::bad_input(format!("the backlog of mission {name}, {}, is gone", home.display()))
                    .hint(format!("if it has moved, run `{command} PATH`")))
            }
            (None, Some(_)) => Err(Error::bad_input(format!("mission {name} was imported from standard input"))
                .hint(format!("pipe its backlog to `{command} -`"))),
            (None, None) => Err(Error::bad_input(format!("mission {name} does not record where it was imported from"))
                .hint(format!("name its backlog once, with `{command} PATH`"))),
        }
    }

    fn run(&self, project: &mut Project, input: &Input) -> Result<()> {
        let (backlog, submission) = self.read(project, input)?;
        let stale_specs = submission.stale_spec_warning(project);
        let (reply, after) = match self.is_dry_run {
            true => submission.rehearse(self.board, self.settings)?,
            false => submission.submit(project)?,
        };
        output::say(&reply.message);
        say_each("repair", &backlog.repairs);
        if after.members(self.mission).len() > self.board.members(self.mission).len() {
            say_each("note", &backlog.notes);
        }
        news::say(self.board, &after, self.mission, &backlog.plan);
        output::warnings(reply.warnings.into_iter().chain(stale_specs));

        let write_back = WriteBack::of(&after, self.mission, &backlog, input.path.is_some());
        if !self.is_dry_run {
            write_back.write()?;
        }
        write_back.say(&project.paths.root, self.is_dry_run);
        // The board must know the file as it now is, to tell the next change to it from these ticks.
        if let Some(path) = input.path.as_ref().filter(|_| !self.is_dry_run && write_back.has_patches()) {
            self.read(project, &Input::open(path)?)?.1.submit(project)?;
        }
        Ok(())
    }

    fn read(&self, project: &Project, input: &Input) -> Result<(Backlog, Submission)> {
        let board = self.board;
        let items = board.members(self.mission).iter().filter_map(|&ix| board[ix].item.as_ref());
        let around = Surroundings {
            root: &project.paths.root,
            home: input.path.clone().or_else(|| self.home(project)),
            now: sys::now(),
            format: self.source().map(|source| source.format),
            known_ids: items.map(|item| item.id.clone()).collect(),
        };
        let backlog = self.own_among(import::read(input, &around)?)?;
        let source = BacklogSource {
            format: backlog.format,
            path: around.home.as_ref().map(|home| around.name_of(home)),
            tag: backlog.tag.clone(),
            agent: agent_of(board, self.mission),
            hold: self.source().is_some_and(|source| source.hold),
        };
        let reading = Reading { source, mission: Some(self.name().to_owned()), is_sync: true };
        let submission = Submission::new(project, self.settings, &backlog, reading)?;
        Ok((backlog, submission))
    }

    fn own_among(&self, backlogs: Vec<Backlog>) -> Result<Backlog> {
        let name = self.name();
        let wrong = |message: String| Error::bad_input(message).hint("check the path, or import this as a new mission");
        let read_as = backlogs.first().map_or(Format::TaskMaster, |backlog| backlog.format);
        let was = self.source().map(|source| source.format);
        if !was.map_or(read_as.was_in_first_release(), |was| was.is_akin_to(read_as)) {
            let was = was.map_or("beads or Task Master", Format::name);
            return Err(wrong(format!(
                "this backlog's format is {}, and that of mission {name} is {was}",
                read_as.name()
            )));
        }
        let tag = match self.source() {
            Some(source) => source.tag.as_deref(),
            None => self.board[self.mission].imported_as(),
        };
        let is_own = |backlog: &Backlog| match (&backlog.tag, self.source()) {
            (None, None) => true,
            (own, _) => BacklogSource::is_same_tag(own.as_deref(), tag),
        };
        let missing =
            || wrong(format!("the backlog no longer has the tag {} of mission {name}", tag.unwrap_or("master")));
        backlogs.into_iter().find(is_own).ok_or_else(missing)
    }
}
