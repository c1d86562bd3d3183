//! Changing a few characters of a file, and no other byte.

use super::Source;
use crate::base::error::{Error, Result};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

#[derive(Clone, Debug, PartialEq)]
pub struct Patch {
    /// In its source's text. It starts at a character that is no line break, and stays on that line.
    pub range: Range<usize>,
    pub text: String,
}

impl Source {
    /// Patches the file that this was read from, whole or not at all.
    pub fn write_patches(&self, patches: &[&Patch]) -> Result<()> {
        let unwritable = |error: io::Error| {
            Error::refused(format!("cannot write {}: {error}", self.name)).hint("check the file and its folder")
        };
        let path = Path::new(&self.name).canonicalize().map_err(unwritable)?;
        let bytes = fs::read(&path).map_err(unwritable)?;
        if !Source::from_bytes(&self.name, bytes.clone()).is_ok_and(|now| now.text == self.text) {
            return Err(Error::refused(format!("{} changed while it was being read", self.name)).hint("try again"));
        }
        replace(&path, &self.patched(&bytes, patches)).map_err(unwritable)
    }

    /// `bytes` are those that this was decoded from.
    pub fn patched(&self, bytes: &[u8], patches: &[&Patch]) -> Vec<u8> {
        let (encoding, mark_length) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
        let (saved, _) = encoding.decode_without_bom_handling(&bytes[mark_length..]);
        let line_break = ["\r\n", "\n", "\r"].into_iter().find(|found| saved.contains(found)).unwrap_or("\n");
        let mut patches = patches.to_vec();
        patches.sort_by_key(|patch| patch.range.start);
        // The text and the file differ only in their line breaks.
        let mut places = offsets_without_breaks(&self.text).zip(offsets_without_breaks(&saved));
        let mut text = String::new();
        let mut copied_to = 0;
        for patch in patches {
            let Some((_, start)) = places.find(|(in_text, _)| *in_text == patch.range.start) else { break };
            text += &saved[copied_to..start];
            text += &patch.text.replace('\n', line_break);
            copied_to = start + patch.range.len();
        }
        text += &saved[copied_to..];
        let mut patched = bytes[..mark_length].to_vec();
        // encoding_rs reads UTF-16, but does not write it.
        if encoding == UTF_16LE {
            patched.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if encoding == UTF_16BE {
            patched.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            patched.extend(text.as_bytes());
        }
        patched
    }
}

fn offsets_without_breaks(text: &str) -> impl Iterator<Item = usize> {
    text.bytes().enumerate().filter(|(_, byte)| !matches!(byte, b'\r' | b'\n')).map(|(at, _)| at)
}

/// A crash or a full disk leaves the old file.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A rename alone would also replace a file that is read-only.
    let permissions = File::options().write(true).open(path)?.metadata()?.permissions();
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    new.write_all(bytes)?;
    new.as_file().set_permissions(permissions)?;
    new.as_file().sync_all()?;
    new.persist(path)?;
    Ok(())
}
