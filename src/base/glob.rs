//! Path globs: whether one matches a path, and whether two could match the same path.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

const WILD: [char; 4] = ['*', '?', '[', '{'];
/// More brace alternatives than this are not worth telling apart.
const MOST_ALTERNATIVES: usize = 64;

/// Removes `.` and empty segments, and resolves `..` where it can.
pub fn normalise(path: &str) -> String {
    let mut segments: Vec<&str> = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|last| *last != ".." && *last != "**") => {
                segments.pop();
            }
            _ => segments.push(segment),
        }
    }
    match (path.starts_with('/'), segments.join("/")) {
        (true, joined) => format!("/{joined}"),
        (false, joined) if joined.is_empty() => "**".to_owned(),
        (false, joined) if path.ends_with('/') => format!("{joined}/**"),
        (false, joined) => joined,
    }
}

fn compile(glob: &str) -> Result<globset::Glob, globset::Error> {
    GlobBuilder::new(glob).literal_separator(true).empty_alternates(true).build()
}

/// Why `glob` cannot be used, if it cannot.
pub fn fault(glob: &str) -> Option<String> {
    if glob.trim().is_empty() {
        return Some("it is empty".to_owned());
    }
    compile(glob).err().map(|error| error.kind().to_string())
}

pub fn is_pattern(path: &str) -> bool {
    path.contains(WILD)
}

/// Matches what the globs match. A plain folder name also matches all that is inside it.
pub fn matcher(globs: impl IntoIterator<Item = String>) -> GlobSet {
    let mut set = GlobSetBuilder::new();
    for reading in globs.into_iter().flat_map(|glob| readings(&glob).unwrap_or(vec![glob])) {
        let inside = is_plain(last_segment(&reading)).then(|| format!("{reading}/**"));
        for compiled in inside.into_iter().chain([reading]).flat_map(|text| compile(&text)) {
            set.add(compiled);
        }
    }
    set.build().unwrap_or_default()
}

fn last_segment(glob: &str) -> &str {
    glob.rsplit('/').next().unwrap_or(glob)
}

fn is_plain(segment: &str) -> bool {
    tokens(segment).iter().all(|token| matches!(token, Token::Char(_)))
}

/// Whether some path could match both normalised globs. When unsure, yes.
pub fn overlap(a: &str, b: &str) -> bool {
    // `?` and classes match bytes, so they cannot be lined up with longer characters.
    let counts_bytes = |a: &str, b: &str| a.contains(['?', '[']) && !(a.is_ascii() && b.is_ascii());
    if a == b || counts_bytes(a, b) || counts_bytes(b, a) {
        return true;
    }
    let is_unsure =
        |glob: &str| glob.ends_with('/') || glob.split('/').any(|segment| segment == ".." || may_match_slash(segment));
    let meets =
        |a: &str, b: &str| a.starts_with('/') != b.starts_with('/') || is_unsure(a) || is_unsure(b) || paths_meet(a, b);
    match (readings(a), readings(b)) {
        (Some(left), Some(right)) => left.iter().any(|a| right.iter().any(|b| meets(a, b))),
        _ => true,
    }
}

/// A class such as `[!x]` also matches `/`, which counts where there is a name on each side of it.
fn may_match_slash(segment: &str) -> bool {
    let spans = |token: &Token| matches!(token, Token::Class(class) if class_has(class, '/'));
    matches!(&tokens(segment)[..], [_, inner @ .., _] if inner.iter().any(spans))
}

/// The globs without braces that `glob` stands for, unless it is too intricate to tell. One of them
/// takes brackets and braces as text, for real names such as `app/[id]`.
fn readings(glob: &str) -> Option<Vec<String>> {
    let is_simple_class = |rest: &str| {
        rest.split_once(']')
            .is_some_and(|(class, _)| !matches!(class, "" | "!" | "^") && !class.contains(['{', '}', ',', '/', '[']))
    };
    if glob.contains('\\') || !glob.match_indices('[').all(|(at, _)| is_simple_class(&glob[at + 1..])) {
        return None;
    }
    let escaped = |c: char| "[]{}".contains(c).then_some('\\').into_iter().chain([c]);
    let as_text = glob.contains(['[', '{']).then(|| glob.chars().flat_map(escaped).collect());
    Some(alternatives(glob)?.into_iter().chain(as_text).collect())
}

fn alternatives(glob: &str) -> Option<Vec<String>> {
    let mut pending = vec![glob.to_owned()];
    let mut expanded = Vec::new();
    while let Some(glob) = pending.pop() {
        match glob.find('}').and_then(|close| Some((glob[..close].rfind('{')?, close))) {
            Some((open, close)) => pending.extend(
                glob[open + 1..close].split(',').map(|pick| format!("{}{pick}{}", &glob[..open], &glob[close + 1..])),
            ),
            None => expanded.push(glob),
        }
        if pending.len() + expanded.len() > MOST_ALTERNATIVES {
            return None;
        }
    }
    Some(expanded)
}

fn paths_meet(a: &str, b: &str) -> bool {
    meet(
        &segments(a, b),
        &segments(b, a),
        |segment| *segment == "**",
        |a, b| a == b || meet(&tokens(a), &tokens(b), |token| *token == Token::Star, |a, b| a.meets(*b)),
    )
}

/// A final plain name stands for a folder if it has no extension, or if `other` goes on below it.
fn segments<'a>(glob: &'a str, other: &str) -> Vec<&'a str> {
    let last = last_segment(glob);
    let is_folder =
        is_plain(last) && (!last.trim_start_matches('.').contains('.') || other.contains(&format!("{last}/")));
    glob.split('/').chain(is_folder.then_some("**")).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Star,
    Any,
    Class(&'a str),
    Char(char),
}

impl Token<'_> {
    fn meets(self, other: Token) -> bool {
        match (self, other) {
            (Token::Char(a), Token::Char(b)) => a == b,
            (Token::Class(class), Token::Char(c)) => class_has(class, c),
            (Token::Char(c), Token::Class(class)) => class_has(class, c),
            _ => true,
        }
    }
}

fn class_has(class: &str, c: char) -> bool {
    let members: Vec<char> = class.strip_prefix(['!', '^']).unwrap_or(class).chars().collect();
    let in_range = members.windows(3).any(|range| range[1] == '-' && (range[0]..=range[2]).contains(&c));
    c == '-' || (members.contains(&c) || in_range) != class.starts_with(['!', '^'])
}

fn tokens(segment: &str) -> Vec<Token<'_>> {
    let mut found = Vec::new();
    let mut rest = segment;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        found.push(match (c, rest.split_once(']')) {
            ('\\', _) => {
                let mut chars = rest.chars();
                let escaped = chars.next().unwrap_or(c);
                rest = chars.as_str();
                Token::Char(escaped)
            }
            ('*', _) => Token::Star,
            ('?', _) => Token::Any,
            ('[', Some((class, tail))) if !matches!(class, "" | "!" | "^") => {
                rest = tail;
                Token::Class(class)
            }
            ('[', _) => {
                rest = "";
                Token::Star
            }
            _ => Token::Char(c),
        });
    }
    found
}

/// Whether two patterns match a common sequence, where a star matches any run of items.
fn meet<T>(a: &[T], b: &[T], is_star: impl Fn(&T) -> bool, items_meet: impl Fn(&T, &T) -> bool) -> bool {
    // `below[j]` says whether a[i + 1..] meets b[j..]; `row[j]` says it of a[i..].
    let mut below = vec![false; b.len() + 2];
    for i in (0..=a.len()).rev() {
        let mut row = vec![false; b.len() + 2];
        for j in (0..=b.len()).rev() {
            row[j] = match (a.get(i), b.get(j)) {
                (None, None) => true,
                (x, y) if x.is_some_and(&is_star) || y.is_some_and(&is_star) => below[j] || row[j + 1],
                (Some(x), Some(y)) => below[j + 1] && items_meet(x, y),
                _ => false,
            };
        }
        below = row;
    }
    below[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlap_is_some_path_matching_both() {
        let check = |a, b| overlap(&normalise(a), &normalise(b));
        for (a, b) in [
            ("src/**", "src/a/b.rs"),
            ("src/*.rs", "src/main.*"),
            ("**/*.rs", "src/**"),
            ("./src", "src/a.rs"),
            ("conf.d", "conf.d/a"),
            ("a/{b,c}.rs", "a/c.rs"),
            ("a/[a-c].rs", "a/b.rs"),
            ("x/../a.rs", "a.rs"),
            (".", "a"),
            ("app/[id]", "app/*/page.tsx"),
            ("a[!x]b", "a/b"),
        ] {
            assert!(check(a, b) && check(b, a), "{a} and {b} overlap");
        }
        for (a, b) in [
            ("src/**", "docs/**"),
            ("**/*.md", "src/**/*.rs"),
            ("**/*.md", "src/main.rs"),
            ("src/*.rs", "src/a/b.rs"),
            ("a/{b,c}.rs", "a/d.rs"),
            ("a/[!b].rs", "a/b.rs"),
            ("src", "src2/a"),
        ] {
            assert!(!check(a, b) && !check(b, a), "{a} and {b} are apart");
        }
    }
}
