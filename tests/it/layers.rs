//! The import rules: imports point up the list of layers, no files import each other in a circle, nothing is
//! reached without an import, and the pure modules touch nothing outside.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use syn::visit::Visit;

/// A module may import only those before it.
const LAYERS: [&str; 23] = [
    "base", "change", "output", "board", "engine", "present", "document", "plan", "settings", "sandbox", "store",
    "protocol", "git", "github", "keeper", "host", "client", "launcher", "merger", "ui", "replay", "mcp", "cli",
];
/// These are pure, and so is every file of `base` that they use.
const PURE: [&str; 6] = ["change", "output", "board", "engine", "present", "host::logic"];
const IMPURE_PATHS: [&str; 12] = [
    "tokio",
    "sled",
    "ratatui",
    "crossterm",
    "rustix",
    "tracing",
    "std::fs",
    "std::io",
    "std::env",
    "std::process",
    "std::thread",
    "crate::base::sys",
];
/// Clocks, randomness, and collections whose order differs from run to run.
const IMPURE_NAMES: [&str; 6] = ["SystemTime", "Instant", "now", "new_v4", "HashMap", "HashSet"];

/// The traits whose methods are called with no import of their own.
const STANDARD_TRAITS: [&str; 7] = ["Display", "Debug", "From", "FromStr", "Default", "Deref", "Index"];

/// A path split at `::`. A module's own path starts with `crate`.
type Segments = Vec<String>;

/// What one file refers to, outside its tests.
#[derive(Default)]
struct File {
    paths: Vec<Segments>,
    /// What each name that it imports stands for.
    imported: BTreeMap<String, Segments>,
    test_modules: Vec<String>,
    /// For each `impl` block, the paths in its first line.
    impls: Vec<Vec<Segments>>,
    /// The fields that are bare function pointers.
    function_fields: Vec<String>,
}

impl File {
    fn note_use(&mut self, mut path: Segments, tree: &syn::UseTree) {
        let (item, name) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.note_use(path, &step.tree);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.note_use(path.clone(), tree));
            }
            syn::UseTree::Glob(_) => return self.paths.push(path),
            syn::UseTree::Name(leaf) => (&leaf.ident, &leaf.ident),
            syn::UseTree::Rename(leaf) => (&leaf.ident, &leaf.rename),
        };
        if item != "self" {
            path.push(item.to_string());
        }
        let name = if name == "self" { path.last().unwrap().clone() } else { name.to_string() };
        self.imported.insert(name, path.clone());
        self.paths.push(path);
    }
}

impl Visit<'_> for File {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.note_use(Vec::new(), &item.tree);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        let is_for_tests = |attribute: &syn::Attribute| {
            attribute.path().is_ident("cfg") && attribute.parse_args::<syn::Ident>().is_ok_and(|word| word == "test")
        };
        if item.attrs.iter().any(is_for_tests) {
            self.test_modules.push(item.ident.to_string());
        } else {
            syn::visit::visit_item_mod(self, item);
        }
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        // Any other trait, like an extension, has to be imported by its callers.
        let is_standard =
            |(path, _): &(syn::Path, _)| STANDARD_TRAITS.iter().any(|it| path.segments.last().unwrap().ident == it);
        let is_extension = item.attrs.iter().any(|attribute| attribute.path().is_ident("ext"));
        if !is_extension && item.trait_.as_ref().is_none_or(is_standard) {
            let mut named = Named::default();
            named.visit_type(&item.self_ty);
            item.trait_.iter().for_each(|(path, _)| named.visit_path(path));
            self.impls.push(named.0);
        }
        syn::visit::visit_item_impl(self, item);
    }

    fn visit_field(&mut self, field: &syn::Field) {
        if matches!((&field.ty, &field.vis), (syn::Type::FnPtr(_), syn::Visibility::Public(_))) {
            self.function_fields.extend(field.ident.iter().map(ToString::to_string));
        }
        syn::visit::visit_field(self, field);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }

    /// The parser leaves a macro's arguments as tokens, so the paths among them are picked out here.
    fn visit_macro(&mut self, call: &syn::Macro) {
        let text = call.tokens.to_string().replace(" :: ", "::");
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
        self.paths.extend(words.filter(|word| word.contains("::")).map(segments));
    }
}

#[derive(Default)]
struct Named(Vec<Segments>);

impl Visit<'_> for Named {
    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }
}

fn segments(path: &str) -> Segments {
    path.split("::").map(str::to_owned).collect()
}

/// The files of a crate, by their modules' paths.
struct Crate(BTreeMap<Segments, File>);

impl Crate {
    fn of<'a>(sources: impl IntoIterator<Item = (&'a str, &'a str)>) -> Crate {
        let parse = |(module, source)| {
            let mut file = File::default();
            file.visit_file(&syn::parse_file(source).unwrap());
            (segments(module), file)
        };
        let mut files: BTreeMap<Segments, File> = sources.into_iter().map(parse).collect();
        let mut test_modules = Vec::new();
        for (module, file) in &files {
            test_modules
                .extend(file.test_modules.iter().map(|name| [&module[..], std::slice::from_ref(name)].concat()));
        }
        files.retain(|module, _| !test_modules.iter().any(|tests| module.starts_with(tests)));
        Crate(files)
    }

    fn dagboard() -> Crate {
        let mut sources = Vec::new();
        let mut folders = vec![(Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "crate".to_owned())];
        while let Some((folder, module)) = folders.pop() {
            for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let stem = path.file_stem().unwrap().to_str().unwrap();
                let inner = format!("{module}::{stem}");
                if path.is_dir() {
                    folders.push((path, inner));
                } else if path.extension().is_some_and(|extension| extension == "rs") && stem != "main" {
                    let module = if matches!(stem, "mod" | "lib") { module.clone() } else { inner };
                    sources.push((module, std::fs::read_to_string(&path).unwrap()));
                }
            }
        }
        Crate::of(sources.iter().map(|(module, source)| (module.as_str(), source.as_str())))
    }

    /// `path` as written in `module`, from the root and past every import and re-export.
    fn resolve(&self, module: &[String], path: &[String]) -> Segments {
        let mut resolved = module.to_vec();
        for (position, segment) in path.iter().enumerate() {
            let child = [&resolved[..], std::slice::from_ref(segment)].concat();
            let import = self.0.get(&resolved).and_then(|file| file.imported.get(segment));
            resolved = match (segment.as_str(), import) {
                ("crate", _) => segments("crate"),
                ("self", _) => resolved,
                ("super", _) => resolved[..resolved.len() - 1].to_vec(),
                _ if self.0.contains_key(&child) => child,
                (_, Some(import)) if import[0] != *segment => self.resolve(&resolved, import),
                _ if position == 0 => vec![segment.clone()],
                _ => child,
            };
        }
        resolved
    }

    /// The files that `module` imports, but for the modules that it is in and those that are in it.
    fn imports(&self, module: &Segments) -> BTreeSet<Segments> {
        let file_of = |path: Segments| {
            (1..=path.len()).rev().map(|end| path[..end].to_vec()).find(|file| self.0.contains_key(file))
        };
        let files = self.0[module].paths.iter().filter_map(|path| file_of(self.resolve(module, path)));
        files.filter(|file| !file.starts_with(module) && !module.starts_with(file)).collect()
    }

    fn imports_from_later_layers(&self) -> Vec<String> {
        let layer = |module: &Segments| {
            LAYERS.iter().position(|name| *name == module[1]).unwrap_or_else(|| panic!("{module:?} is in no layer"))
        };
        let mut faults = Vec::new();
        for module in self.0.keys() {
            for import in self.imports(module).iter().filter(|import| layer(import) > layer(module)) {
                faults.push(format!("{} imports {}", module.join("::"), import.join("::")));
            }
        }
        faults
    }

    /// The ways in which an earlier layer could call a later one with no import.
    fn back_doors(&self) -> Vec<String> {
        let mut faults = Vec::new();
        for (module, file) in &self.0 {
            let resolved = |path: &Segments| self.resolve(module, path);
            let is_foreign = |path: &Segments| path[0] == "crate" && path.get(1) != module.get(1);
            let is_own = |path: &Segments| match &path[..] {
                // A bare name that is not imported is declared in the file, or is of the prelude.
                [bare] => !STANDARD_TRAITS.contains(&bare.as_str()),
                _ => path[0] == "crate" && !is_foreign(path),
            };
            for named in file.impls.iter().map(|paths| Vec::from_iter(paths.iter().map(resolved))) {
                if let Some(foreign) = named.iter().find(|path| is_foreign(path)).filter(|_| !named.iter().any(is_own))
                {
                    faults.push(format!("{} adds to {}", module.join("::"), foreign.join("::")));
                }
            }
            faults.extend(
                file.function_fields.iter().map(|field| format!("{} calls through {field}", module.join("::"))),
            );
        }
        faults
    }

    /// What the pure modules use of the world outside, themselves or through `base`.
    fn impurities(&self) -> Vec<String> {
        let is_pure = |module: &&Segments| PURE.iter().any(|pure| module[1..].starts_with(&segments(pure)));
        let mut pending: Vec<Segments> = self.0.keys().filter(is_pure).cloned().collect();
        let (mut seen, mut faults) = (BTreeSet::from_iter(pending.clone()), Vec::new());
        while let Some(module) = pending.pop() {
            pending.extend(self.imports(&module).into_iter().filter(|it| it[1] == "base" && seen.insert(it.clone())));
            for path in self.0[&module].paths.iter().map(|path| self.resolve(&module, path)) {
                let is_impure = IMPURE_PATHS.iter().any(|impure| path.starts_with(&segments(impure)))
                    || path.iter().any(|name| IMPURE_NAMES.contains(&name.as_str()));
                faults.extend(is_impure.then(|| format!("{} uses {}", module.join("::"), path.join("::"))));
            }
        }
        faults
    }

    /// The files that are part of a circle, each with what it imports among them.
    fn circles(&self) -> Vec<String> {
        let mut left: BTreeMap<&Segments, _> = self.0.keys().map(|module| (module, self.imports(module))).collect();
        loop {
            let is_in_no_circle = |module: &&Segments| {
                left[module].iter().all(|import| !left.contains_key(import))
                    || left.values().all(|imports| !imports.contains(*module))
            };
            let Some(module) = left.keys().copied().find(is_in_no_circle) else { break };
            left.remove(module);
        }
        let describe = |(module, imports): (&&Segments, &BTreeSet<Segments>)| {
            let within = imports.iter().filter(|import| left.contains_key(import)).map(|import| import.join("::"));
            format!("{} imports {}", module.join("::"), within.collect::<Vec<_>>().join(", "))
        };
        left.iter().map(describe).collect()
    }
}

#[test]
fn the_pure_modules_use_no_runtime_store_screen_clock_or_file() {
    assert_eq!(Crate::dagboard().impurities().join("\n"), "");
}

#[test]
fn no_layer_is_called_without_being_imported() {
    assert_eq!(Crate::dagboard().back_doors().join("\n"), "");
}

#[test]
fn a_method_on_another_layers_type_a_function_pointer_and_a_file_behind_base_are_seen() {
    let with = |source| {
        let base = [("crate", ""), ("crate::base", ""), ("crate::base::spill", "use std::fs::File;")];
        Crate::of(base.into_iter().chain([("crate::board", ""), ("crate::present", source)]))
    };
    for source in ["impl crate::board::Task {}", "use crate::board::Task; impl std::fmt::Display for Task {}"] {
        assert_eq!(with(source).back_doors(), ["crate::present adds to crate::board::Task"]);
    }
    assert_eq!(with("pub struct A { pub start: fn() }").back_doors(), ["crate::present calls through start"]);
    assert_eq!(with("use crate::base::spill;").impurities(), ["crate::base::spill uses std::fs::File"]);
}

#[test]
fn imports_point_up_the_list_of_layers() {
    assert_eq!(Crate::dagboard().imports_from_later_layers().join("\n"), "");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let circles = Crate::dagboard().circles();
    assert!(circles.is_empty(), "\n{}", circles.join("\n"));
}

#[test]
fn every_way_of_writing_an_import_is_seen() {
    for source in [
        "use crate::{base, host};",
        "use crate::{base::text, host::{self as other}};",
        "use super::host::*;",
        "fn f() { crate::host::start() }",
        "fn f() { println!(\"{}\", crate::host::NAME) }",
    ] {
        let sources = [("crate", ""), ("crate::base", ""), ("crate::board", source), ("crate::host", "")];
        assert_eq!(Crate::of(sources).imports_from_later_layers(), ["crate::board imports crate::host"], "{source}");
    }
}

#[test]
fn a_circle_is_seen_through_a_re_export() {
    let sources = [
        ("crate", ""),
        ("crate::board", "pub use task::Task;"),
        ("crate::board::spec", "use super::Task;"),
        ("crate::board::task", "use super::spec::Spec;"),
    ];
    assert_eq!(Crate::of(sources).circles().len(), 2);
}
