//! Bytes to text: UTF-8 or UTF-16, with or without a byte order mark.

use crate::base::error::{Error, Result};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

pub fn decode(name: &str, mut bytes: Vec<u8>) -> Result<String> {
    let not_text = |what: String| Error::bad_input(what).hint("save the file as UTF-8");
    let (encoding, mark) = match bytes[..] {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => return Err(not_text(format!("{name} is UTF-32"))),
        [1..0x80, 0, _, 0, ..] => (UTF_16LE, 0),
        [0, 1..0x80, 0, _, ..] => (UTF_16BE, 0),
        _ => Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0)),
    };
    bytes.drain(..mark);
    let text = if encoding == UTF_8 {
        String::from_utf8(bytes).map_err(|error| {
            let (valid, rest) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
            let line = valid.iter().filter(|&&byte| byte == b'\n').count() + 1;
            not_text(format!(
                "{name}:{line}: the byte 0x{:02X} is not valid UTF-8 (Windows-1252 or Latin-1 text?)",
                rest[0]
            ))
        })?
    } else {
        let decoded = encoding.decode_without_bom_handling_and_without_replacement(&bytes);
        decoded.ok_or_else(|| not_text(format!("{name} starts as UTF-16 but is not valid UTF-16")))?.into_owned()
    };
    if let Some(at) = text.find('\0') {
        return Err(not_text(format!("{name}:{}: a NUL byte is not valid text", text[..at].matches('\n').count() + 1)));
    }
    Ok(if text.starts_with('\u{feff}') { text.trim_start_matches('\u{feff}').to_owned() } else { text })
}

/// Ends every line with LF alone, and drops the end-of-file mark that DOS tools add.
pub fn unix_lines(mut text: String) -> String {
    text.truncate(text.trim_end_matches('\x1a').len());
    if !text.contains('\r') {
        return text;
    }
    text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
}
