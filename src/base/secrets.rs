//! Which variables are secrets, keeping them from a process, and masking their values in what it says.

use super::text::MASK_START;
use aho_corasick::{AhoCorasick, MatchKind};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::process::Command;
use std::sync::Arc;

/// A name with one of these in it is a secret's.
const STEMS: [&str; 10] =
    ["SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "APIKEY", "PRIVATE", "COOKIE", "WEBHOOK", "BEARER"];
/// So is one in which a word ends in one of these, or is one of the next.
const WORD_ENDINGS: [&str; 3] = ["TOKEN", "KEY", "AUTH"];
const WORDS: [&str; 10] = ["PASS", "PW", "PAT", "DSN", "JWT", "KEYS", "CREDS", "SESSION", "AUTHORIZATION", "HEADERS"];
/// Names that start so only look like a secret's.
const HARMLESS_NAMES: [&str; 6] = ["XDG_", "DESKTOP_", "GNOME_", "KDE_", "GOPRIVATE", "GIT_CONFIG_KEY_"];
/// So do those that end so.
const HARMLESS_ENDINGS: [&str; 6] =
    ["SORT_KEY", "CACHE_KEY", "PRIMARY_KEY", "PARTITION_KEY", "PROJECT_KEY", "PUBLIC_KEY"];
const VALUE_STARTS: [&str; 11] =
    ["sk-", "sk_live_", "ghp_", "gho_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "hf_", "AKIA", "eyJ"];
const VALUE_SIGNS: [&str; 6] = ["private key", "password=", "token=", "secret=", "key=", "bearer "];
/// A user's name of this length in an address is a token.
const SHORTEST_TOKEN: usize = 16;
/// A shorter value would too often match other text.
const SHORTEST_MASKED: usize = 8;

/// An agent needs these to reach its model, and git does not start without all of its numbered settings.
const ALWAYS_PASSED: [&str; 26] = [
    "ANTHROPIC_*",
    "CLAUDE_*",
    "OPENAI_*",
    "AZURE_OPENAI_*",
    "CODEX_*",
    "GEMINI_*",
    "GOOGLE_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "OPENCODE_*",
    "OPENROUTER_*",
    "QWEN_*",
    "DASHSCOPE_API_KEY",
    "MISTRAL_API_KEY",
    "GROQ_API_KEY",
    "DEEPSEEK_API_KEY",
    "XAI_API_KEY",
    "TOGETHER_API_KEY",
    "FIREWORKS_API_KEY",
    "CEREBRAS_API_KEY",
    "MOONSHOT_API_KEY",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "GIT_CONFIG_*",
    "DAGBOARD_*",
];

pub fn is_secret(name: &OsStr, value: &OsStr) -> bool {
    let (name, value) = (name.to_string_lossy().to_uppercase(), value.to_string_lossy());
    let is_secret_word = |word: &str| WORDS.contains(&word) || WORD_ENDINGS.iter().any(|end| word.ends_with(end));
    let has_secret_name =
        STEMS.iter().any(|stem| name.contains(stem)) || name.split('_').any(is_secret_word) || name.ends_with("_PWD");
    let is_harmless = HARMLESS_NAMES.iter().any(|start| name.starts_with(start))
        || HARMLESS_ENDINGS.iter().any(|end| name.ends_with(end));
    let lower_case = value.to_lowercase();
    has_secret_name && !is_harmless
        || VALUE_STARTS.iter().any(|start| value.starts_with(start))
        || VALUE_SIGNS.iter().any(|sign| lower_case.contains(sign))
        || passwords_in_addresses(&value).next().is_some()
}

fn passwords_in_addresses(value: &str) -> impl Iterator<Item = &str> {
    value.split("://").skip(1).filter_map(|address| {
        let (login, _) = address.split('/').next()?.rsplit_once('@')?;
        login.split_once(':').map(|(_, password)| password).or((login.len() >= SHORTEST_TOKEN).then_some(login))
    })
}

/// Keeps from `command` the secrets among the `variables` that it would inherit. One of `passed` may end in `*`.
pub fn withhold(command: &mut Command, variables: impl Iterator<Item = (OsString, OsString)>, passed: &[String]) {
    for name in withheld(variables, passed) {
        command.env_remove(name);
    }
}

pub fn withheld(variables: impl Iterator<Item = (OsString, OsString)>, passed: &[String]) -> Vec<OsString> {
    let is_passed = |name: &OsStr| {
        let name = name.to_string_lossy().to_uppercase();
        let mut patterns =
            ALWAYS_PASSED.into_iter().map(str::to_owned).chain(passed.iter().map(|it| it.to_uppercase()));
        patterns.any(|pattern| pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start)))
    };
    variables.filter(|(name, value)| is_secret(name, value) && !is_passed(name)).map(|(name, _)| name).collect()
}

/// Replaces the values of secret variables with `[secret NAME]`.
#[derive(Clone, Default)]
pub struct Mask(Option<Arc<Values>>);

struct Values {
    finder: AhoCorasick,
    texts: Vec<String>,
    /// For each of `texts`, the name of its variable.
    names: Vec<String>,
}

impl Mask {
    pub fn of(variables: impl Iterator<Item = (OsString, OsString)>) -> Mask {
        let mut found = BTreeMap::new();
        for (name, value) in variables.filter(|(name, value)| is_secret(name, value)) {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            // Such a value only says where the secret is.
            if value.starts_with('/') && std::path::Path::new(&*value).exists() {
                continue;
            }
            let parts = value.lines().map(str::trim).chain(passwords_in_addresses(&value));
            for part in parts.filter(|part| part.chars().count() >= SHORTEST_MASKED) {
                // An agent's stream has it as a string of JSON.
                let quoted = Value::from(part).to_string();
                found.extend([part, &quoted[1..quoted.len() - 1]].map(|text| (text.to_owned(), name.to_string())));
            }
        }
        if found.is_empty() {
            return Mask(None);
        }
        let (texts, names): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&texts);
        Mask(finder.ok().map(|finder| Arc::new(Values { finder, texts, names })))
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let Some(values) = self.0.as_ref().filter(|values| values.finder.is_match(bytes)) else { return bytes.into() };
        let masks = Vec::from_iter(values.names.iter().map(|name| format!("{MASK_START}{name}]")));
        values.finder.replace_all_bytes(bytes, &masks).into()
    }

    pub fn text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.bytes(text.as_bytes())).into_owned()
    }

    /// The name of a variable whose value is somewhere in `value`.
    pub fn first_in(&self, value: &impl Serialize) -> Option<&str> {
        let values = self.0.as_ref()?;
        let found = values.finder.find(&serde_json::to_vec(value).ok()?)?;
        Some(&values.names[found.pattern()])
    }

    /// Masks every text in `value`.
    pub fn apply<T: Serialize + DeserializeOwned>(&self, value: &mut T) {
        let Some(mut json) = self.first_in(value).and_then(|_| serde_json::to_value(&*value).ok()) else { return };
        let mut pending = vec![&mut json];
        while let Some(next) = pending.pop() {
            match next {
                Value::String(text) => *text = self.text(text),
                Value::Array(items) => pending.extend(items),
                Value::Object(fields) => pending.extend(fields.values_mut()),
                _ => {}
            }
        }
        if let Ok(masked) = serde_json::from_str(&json.to_string()) {
            *value = masked;
        }
    }

    /// Where a value that the next bytes of a stream may complete begins in `bytes`, or else their length.
    pub fn undecided_from(&self, bytes: &[u8]) -> usize {
        let Some(values) = &self.0 else { return bytes.len() };
        let longest = values.texts.iter().map(String::len).max().unwrap_or(0);
        let begins_one = |at: &usize| {
            values.texts.iter().any(|text| text.len() > bytes.len() - at && text.as_bytes().starts_with(&bytes[*at..]))
        };
        let Some(start) = (bytes.len().saturating_sub(longest)..bytes.len()).find(begins_one) else {
            return bytes.len();
        };
        // A whole value may end in what also begins one.
        values.finder.find_iter(bytes).find(|whole| whole.range().contains(&start)).map_or(start, |whole| whole.start())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables(lines: &[&str]) -> std::vec::IntoIter<(OsString, OsString)> {
        let pairs = lines.iter().filter_map(|line| line.split_once('='));
        Vec::from_iter(pairs.map(|(name, value)| (name.into(), value.into()))).into_iter()
    }

    #[test]
    fn an_agent_gets_its_models_keys_and_what_is_passed_and_no_other_secret() {
        let kept = [
            "PATH=/bin",
            "GOPRIVATE=example.com/*",
            "ORIGIN=ssh://git@example.com/x",
            "ANTHROPIC_API_KEY=sk-1",
            "https_proxy=http://me:hush@proxy",
            "NPM_TOKEN=1",
            "AWS_SECRET_ACCESS_KEY=1",
        ];
        let gone = ["SSH_AUTH_SOCK=/run/agent", "GH_TOKEN=1", "DB=postgres://me:hush@db/x", "X=ghp_1", "NPM_TOKEN_2=1"];
        let passed = ["NPM_TOKEN", "AWS_*"].map(str::to_owned);
        let names = Vec::from_iter(variables(&gone).map(|(name, _)| name));
        assert_eq!(withheld(variables(&[&kept[..], &gone].concat()), &passed), names);
    }

    #[test]
    fn values_are_masked_in_text_and_in_json_unless_they_are_short_or_name_a_file() {
        let mask = Mask::of(variables(&[
            r#"A_TOKEN=quote"inside"#,
            "B_TOKEN=1234567",
            "KEY_FILE=/dev/null",
            "DB=postgres://me:long-password@db",
            "PEM_KEY=first line\nsecond line",
        ]));
        assert_eq!(
            mask.text(r#"quote"inside quote\"inside 1234567 /dev/null long-password second line"#),
            "[secret A_TOKEN] [secret A_TOKEN] 1234567 /dev/null [secret DB] [secret PEM_KEY]"
        );
        let mut nested = serde_json::json!({"a": [1, "is quote\"inside"]});
        mask.apply(&mut nested);
        assert_eq!(nested, serde_json::json!({"a": [1, "is [secret A_TOKEN]"]}));
    }
}
