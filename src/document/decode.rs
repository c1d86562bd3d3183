//! Bytes to text: UTF-8, or what a byte order mark says.

use crate::base::error::{Error, Result};
use encoding_rs::UTF_8;

pub fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    let (text, encoding, has_faults) = UTF_8.decode(bytes);
    let is_not_text = |c| c == '\0' || has_faults && c == char::REPLACEMENT_CHARACTER;
    let Some(at) = text.find(is_not_text) else { return Ok(text.into_owned()) };
    let line = text[..at].matches('\n').count() + 1;
    let what = match bytes.utf8_chunks().find_map(|chunk| chunk.invalid().first()) {
        Some(byte) if encoding == UTF_8 => format!("the byte 0x{byte:02X}"),
        _ => "this".to_owned(),
    };
    Err(Error::bad_input(format!("{name}:{line}: {what} is not valid text")).hint("save the file as UTF-8"))
}

/// Ends every line with LF alone, and drops the end-of-file mark that DOS tools add.
pub fn unix_lines(mut text: String) -> String {
    text.truncate(text.trim_end_matches('\x1a').len());
    if !text.contains('\r') {
        return text;
    }
    text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
}
